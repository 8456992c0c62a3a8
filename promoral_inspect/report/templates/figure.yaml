# The Vega specification of every chart (https://vega.github.io/vega/docs/). Lengths are points.
# charts/canvas.py adds two tables: `figure`, of one row, and `panels`.
autosize: pad
padding: 2
background: white

config:
  aria: false
  text: &type
    # charts/names.py leaves room for the first two, which are the widest.
    font: &font Verdana, DejaVu Sans, Arial, Liberation Sans, sans-serif
    fontSize: 7.5
  title: {<<: *type, color: &ink "#1f2933", fontWeight: normal, frame: bounds, offset: 5}
  legend: {labelFont: *font, labelFontSize: 7.5, labelColor: *ink, labelLimit: 0}
  axis:
    labelFont: *font
    labelLimit: 0
    labelPadding: 4
    maxExtent: 1000
    ticks: false
    translate: 0
    grid: true
    gridColor: "#e8ebef"
    gridWidth: 0.6
    domainColor: &pale "#b9c1cb"
    domainWidth: 0.6

signals:
  - {name: figure, update: "data('figure')[0]"}

scales:
  - name: tone
    type: ordinal
    domain: [paper, ink, grey, pale, blue, orange, green, red, purple]
    # The last five are Okabe and Ito's, which stay apart under the common colour blindnesses.
    range: [white, *ink, &grey "#6b7684", *pale, "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7"]
  - {name: key, type: ordinal, domain: {signal: sequence(length(figure.key))}, range: {signal: figure.key}}

title:
  text: {signal: "figure.titles[0]"}
  fontSize: {signal: "figure.titles[0] ? 7.5 : 0"}
  orient: bottom

legends:
  - shape: key
    orient: top
    direction: horizontal
    columns: {signal: figure.keyColumns}
    gridAlign: each
    columnPadding: 10
    offset: 9
    symbolSize: 25
    symbolStrokeWidth: 0.9
    encode:
      labels: {update: {text: {signal: "figure.key[datum.value].label"}}}
      symbols:
        update:
          shape: {signal: "replace(figure.key[datum.value].shape, 'stroke', 'M-2.2 0H1.8')"}
          angle: {signal: "figure.key[datum.value].shape == 'cross' ? 45 : 0"}
          stroke: {scale: tone, signal: "figure.key[datum.value].tone"}
          strokeDash: {signal: "figure.key[datum.value].dashed ? [2.5, 1.5] : null"}
          fill: {scale: tone, signal: "figure.key[datum.value].hollow ? 'paper' : figure.key[datum.value].tone"}

marks:
  - type: group
    title:
      text: {signal: "figure.titles[1]"}
      fontSize: {signal: "figure.titles[1] ? 7.5 : 0"}
      orient: left
    layout: {columns: {signal: figure.columns}, padding: {row: 10, column: 0}, bounds: full, align: each}
    marks:
      - type: group
        from: {facet: {name: shapes, data: panels, field: shapes}}
        signals:
          - {name: width, update: "figure.size[0]"}
          - {name: height, update: "figure.size[1]"}
          - {name: across, update: parent.x}
          - {name: up, update: parent.y}
          - {name: heads, update: "across.role == 'heads'"}
          - {name: slanted, update: "heads && across.longest > width / length(across.ticks) - 4"}
        encode: {update: {width: {signal: "figure.size[0]"}, height: {signal: "figure.size[1]"}}}
        title:
          text: {signal: parent.title}
          fontSize: {signal: "parent.title ? 7.5 : 0"}
          fontWeight: bold
          anchor: start

        scales:
          # An interval that goes beyond a panel ends at its edge.
          - {name: x, domain: {signal: across.limits}, range: [0, {signal: width}], zero: false, clamp: true}
          - {name: y, domain: {signal: up.limits}, range: [{signal: height}, 0], zero: false, clamp: true}

        axes:
          - scale: x
            orient: top
            values: {signal: "heads ? across.ticks : []"}
            tickCount: {signal: "heads ? length(across.ticks) : 1"}
            minExtent: {signal: "slanted ? 0.71 * across.longest + 8 : 0"}
            domain: false
            grid: false
            labelAngle: {signal: "slanted ? -45 : 0"}
            labelAlign: {signal: "slanted ? 'left' : 'center'"}
            labelColor: *ink
            labelFontSize: 7.5
            encode: {labels: {update: {text: {signal: "across.names[datum.value]"}}}}
          - scale: x
            orient: bottom
            values: {signal: "heads ? [] : across.ticks"}
            # Vega would leave out some of the ticks that it is given, if they were more than this.
            tickCount: {signal: "across.ticks ? length(across.ticks) : clamp(width / 45, 4, 7)"}
            domainOpacity: {signal: "heads ? 0 : 1"}
            gridOpacity: {signal: "across.role == 'shares' && !inrange(datum.value, [0, 1]) ? 0 : 1"}
            labelColor: *grey
            labelFontSize: 7
            labelOverlap: true
            labelSeparation: 4
            encode:
              labels:
                update:
                  text:
                    - {test: across.names, signal: "across.names[indexof(across.ticks, datum.value)]"}
                    - {test: "across.role != 'shares' || inrange(datum.value, [0, 1])", field: label}
                    - {value: ""}
          - scale: y
            orient: left
            values: {signal: up.ticks}
            tickCount: {signal: "up.ticks ? length(up.ticks) : clamp(height / 35, 4, 6)"}
            minExtent: {signal: "figure.margins[0]"}
            domainOpacity: {signal: "up.role == 'rows' ? 0 : 1"}
            gridOpacity: {signal: "up.role == 'rows' || up.role == 'shares' && !inrange(datum.value, [0, 1]) ? 0 : 1"}
            labelColor: {scale: tone, signal: "up.role == 'rows' ? 'ink' : 'grey'"}
            labelFontSize: {signal: "up.role == 'rows' ? 7.5 : 7"}
            encode:
              labels:
                update:
                  text:
                    - {test: up.names, signal: "up.names[indexof(up.ticks, datum.value)]"}
                    - {test: "up.role != 'shares' || inrange(datum.value, [0, 1])", field: label}
                    - {value: ""}

        data:
          - {name: boxes, source: shapes, transform: [{type: filter, expr: "datum.kind == 'box'"}]}
          - {name: lines, source: shapes, transform: [{type: filter, expr: "datum.kind == 'line'"}]}
          - {name: points, source: shapes, transform: [{type: filter, expr: "datum.kind == 'point'"}]}
          - {name: texts, source: shapes, transform: [{type: filter, expr: "datum.kind == 'text'"}]}

        # A shape's optional styles: `opacity`; `dx` and `dy`, which move a text or the end of a
        # line to the right and down; `dashed` for a line; and `align` and `size` for a text.
        marks:
          - type: rect  # Unseen, it keeps the right margin free.
            encode:
              update: {x: {signal: width}, width: {signal: "figure.margins[1]"}, fill: {value: null}}
          - type: rect
            from: {data: boxes}
            encode:
              update:
                <<:
                  - &start
                    x: {scale: x, signal: "datum.start[0]"}
                    y: {scale: y, signal: "datum.start[1]"}
                    opacity: {field: opacity}
                  - &end
                    x2: {scale: x, signal: "datum.end[0]", offset: &dx {signal: datum.dx || 0}}
                    y2: {scale: y, signal: "datum.end[1]", offset: &dy {signal: datum.dy || 0}}
                fill: &tone {scale: tone, field: tone}
          - type: rule
            from: {data: lines}
            encode:
              update:
                <<: [*start, *end]
                stroke: *tone
                strokeWidth: {field: width}
                strokeDash: {signal: "datum.dashed ? [2.5, 1.5] : null"}
          - type: symbol
            from: {data: points}
            encode:
              update:
                <<: *start
                shape: {field: shape}
                size: {signal: "datum.size * datum.size * (datum.shape == 'square' ? 0.75 : datum.shape == 'circle' ? 1 : 1.3)"}
                angle: {signal: "datum.shape == 'cross' ? 45 : 0"}
                stroke: *tone
                strokeWidth: {value: 0.9}
                fill: {scale: tone, signal: "datum.hollow ? 'paper' : datum.tone"}
          - type: text
            from: {data: texts}
            encode:
              update:
                <<: *start
                dx: *dx
                dy: *dy
                text: {field: text}
                fill: *tone
                align: {signal: "datum.align || 'center'"}
                baseline: {value: middle}
                fontSize: {signal: datum.size || 7.5}
