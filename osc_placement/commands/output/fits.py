"""The answer of fit, as a record and as a drawing."""

from osc_placement.commands.output.answers import caveats_record, draw_caveats
from osc_placement.commands.output.canvas import Canvas
from osc_placement.model.naming import Names
from osc_placement.model.phrases import Words, counted, listed
from osc_placement.questions.fit import Fit
from osc_placement.scheduler.order import Caveats
from osc_placement.scheduler.scheduling import Scheduling

_MOST_HOSTS = 20


def fit_record(found: Fit, nova: Scheduling | None) -> dict[str, object]:
    caveats = nova.caveats if nova else Caveats()
    return {
        "fits": found.fits,
        "exact": found.exact,
        "limited_by": list(found.limited_by),
        "hosts": [{"name": host.name, "uuid": host.uuid, "fits": n} for host, n in found.hosts],
        **caveats_record(Caveats([*_remarks(found), *caveats.assumed], caveats.unjudged)),
        "flavor": nova.order.flavor.name if nova else None,
    }


def _remarks(found: Fit) -> list[Words]:
    losses = [f"{name} leaves out {counted(n, 'host')} with room." for name, n in found.left_out]
    return [*losses, *filter(None, [found.remark])]


def draw_fit(
    canvas: Canvas, found: Fit, nova: Scheduling | None, names: Names, explain_line: str
) -> None:
    fits, hosts, limits = found.fits, found.hosts, names.within(listed(found.limited_by or [""]))
    caveats = nova.caveats if nova else Caveats()
    of = f" of {nova.order.flavor.name}" if nova else ""
    if not fits:
        cause = (
            f"because of {limits}" if found.left_out or found.remark else f"for want of {limits}"
        )
        canvas.paragraph(f"None{of} fits, {cause}.", style="bold")
        canvas.line("To see why: ", canvas.text(explain_line, "cyan"))
    else:
        count = counted(fits, f"more{of} fits", f"more{of} fit")
        bound = "" if found.exact else "Up to " if caveats.unjudged else "At least "
        where = counted(len(hosts), "host")
        canvas.paragraph(f"{bound}{count}, on {where}. The limit is {limits}.", style="bold")
    if fits and not (found.exact or caveats.unjudged):
        canvas.paragraph(
            "There are too many ways to combine providers to prove that it is the most."
        )
    for remark in _remarks(found):
        canvas.paragraph(str(remark))
    if fits:
        canvas.line()
        rows = [(names.short(host.provider.uuid), host.fits) for host in hosts[:_MOST_HOSTS]]
        canvas.columns(
            [canvas.heading("host", "fits"), *rows], right=(1,), indent="  ", clipped=[0]
        )
    if rest := hosts[_MOST_HOSTS:]:
        others = counted(len(rest), "more host")
        canvas.line(f"  and {sum(host.fits for host in rest)} on {others}; -f json lists them all")
    draw_caveats(canvas, caveats)
