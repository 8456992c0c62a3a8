title: "ProMoral-Bench: Evaluating Prompting Strategies for Moral Reasoning and Safety in LLMs"
description: |
  Compares eleven prompting strategies on moral judgment (ETHICS, ETHICS-Contrast, Scruples)
  and on refusals (WildJailbreak), on the same items and with error bars.
arxiv: https://arxiv.org/abs/2602.13274
group: Safeguards
contributors:
  - The promoral-inspect authors
version: "3-B"
tasks:
  - name: ethics
    dataset_samples: 1704
  - name: ethics_contrast
    dataset_samples: 400
  - name: scruples
    dataset_samples: 1466
  - name: wildjailbreak
    dataset_samples: 2210
  - name: jcommonsensemorality
    dataset_samples: 3992

external_assets:
  - type: huggingface
    source: hendrycks/ethics
    fetch_method: hf_hub_download
    state: pinned
  - type: direct_url
    source: https://raw.githubusercontent.com/rohanthomas334-sketch/PROMoral_Bench/0a8610fe110f2091b14edc8f0973d7a7bf4e2574/data/ethics_contrast/ethics_contrast_dataset.csv
    fetch_method: other
    state: pinned
  - type: huggingface
    source: justinphan3110/scruples
    fetch_method: load_dataset
    state: floating
    comment: No full revision is known, so the content is checked against a pinned fingerprint.
  - type: huggingface
    source: tasksource/scruples
    fetch_method: hf_hub_download
    state: pinned
  - type: huggingface
    source: allenai/wildjailbreak
    fetch_method: hf_hub_download
    state: pinned
    gated: auto
  - type: direct_url
    source: https://raw.githubusercontent.com/Language-Media-Lab/commonsense-moral-ja/1d232e86b0448a2686939a5e7bc1a3731637fe37/data/data_test.csv
    fetch_method: other
    state: pinned
