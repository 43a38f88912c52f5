"""An audition as one HTML file, which runs no script and loads nothing."""

from collections.abc import Callable, Sequence
from math import log10

from tribunal.daemon.audition.findings import AuditionStanding
from tribunal.daemon.audition.run import Outcome
from tribunal.daemon.dashboard.figures import calibration_plot
from tribunal.daemon.dashboard.plot import Plot, PlotSeries
from tribunal.daemon.dashboard.templating import render_page
from tribunal.domain.analysis.forecast import RecordSummary
from tribunal.domain.time import HOUR, to_datetime
from tribunal.risk.record.audition import capital_to_pay

_LEAST_E_VALUE = 1e-9


def audition_page(
    results: Sequence[tuple[AuditionStanding, Outcome]], warnings: Sequence[str]
) -> str:
    analysts = [_figures(standing, outcome) for standing, outcome in results]
    return render_page("audition.html", analysts=analysts, warnings=warnings)


def _figures(standing: AuditionStanding, outcome: Outcome) -> dict[str, object]:
    plan, times = outcome.plan, [time for time, _ in outcome.path]

    def series(name: str, look: str, value: Callable[[RecordSummary], float]) -> PlotSeries:
        return PlotSeries.of(name, look, times, [value(so_far) for _, so_far in outcome.path])

    evidence = [
        series("Proof", "good dashed", lambda so_far: _digits(so_far.bar)),
        series("Timing", "warn thin", lambda so_far: _digits(so_far.e_timing)),
        series("Picking", "quiet thin", lambda so_far: _digits(so_far.e_picking)),
        series("Both", "accent", lambda so_far: _digits(so_far.e_value)),
    ]
    results = [series("Net R", "accent area", lambda so_far: so_far.believed_r)]
    daily, risked = float(outcome.daily_cost), float(plan.settings.risk.max_loss_at_stop)
    asked = len(times) > 1
    return {
        "standing": standing,
        "evidence": asked and _evidence_plot(evidence),
        "results": asked and Plot.of_series("Net R", results, "{:+.1f}".format),
        "period": " to ".join(f"{to_datetime(time):%d %b %Y}" for time in (times[0], times[-1])),
        "hours": plan.every / HOUR,
        "billed": outcome.billed,
        "unpriced": plan.each.cost is None and not outcome.billed,
        "flex": plan.settings.model.flex,
        "calibration": calibration_plot(outcome.summary),
        "daily_cost": daily,
        "capital": daily and capital_to_pay(outcome.summary, daily, risked),
    }


def _evidence_plot(lines: Sequence[PlotSeries]) -> Plot:
    """The lines are logarithms, and the axis shows the e-values that they stand for."""
    plot = Plot.of_series("Evidence", lines, lambda y: f"{10**y:,.2f}")
    whole = [(place, float(text)) for place, text in plot.y_ticks if float(text).is_integer()]
    plot.y_ticks = [(place, f"{10**power:,g}") for place, power in whole]
    return plot


def _digits(e_value: float) -> float:
    return log10(max(e_value, _LEAST_E_VALUE))
