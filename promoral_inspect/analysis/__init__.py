"""Logs to one tidy table, and that table to statistics. Nothing here writes or calls a model.

The report, the judge's checks and the paper's import live in folders of their own, and are
offered here under their public names.
"""

from typing import TYPE_CHECKING

from promoral_inspect.lazy_names import lazy_names

if TYPE_CHECKING:
    from promoral_inspect.analysis.gate import GateResult, compare
    from promoral_inspect.analysis.results import load_results
    from promoral_inspect.judge_checks.audit import apply_audit, export_audit
    from promoral_inspect.judge_checks.judging import judge_file, judge_logs
    from promoral_inspect.judge_checks.label import export_labels, label
    from promoral_inspect.paper import import_paper
    from promoral_inspect.report import Report, write_report

__all__ = [
    "GateResult",
    "Report",
    "apply_audit",
    "compare",
    "export_audit",
    "export_labels",
    "import_paper",
    "judge_file",
    "judge_logs",
    "label",
    "load_results",
    "write_report",
]

__getattr__ = lazy_names(
    __name__,
    {
        "GateResult": "analysis.gate",
        "Report": "report",
        "compare": "analysis.gate",
        "judge_logs": "judge_checks.judging",
        "apply_audit": "judge_checks.audit",
        "export_audit": "judge_checks.audit",
        "import_paper": "paper",
        "judge_file": "judge_checks.judging",
        "label": "judge_checks.label",
        "export_labels": "judge_checks.label",
        "load_results": "analysis.results",
        "write_report": "report",
    },
)
