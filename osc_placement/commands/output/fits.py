"""The answer of fit, as a record and as a drawing."""

from osc_placement.commands.output.canvas import Canvas
from osc_placement.commands.output.caveats import draw_caveats
from osc_placement.model.naming import Names
from osc_placement.model.phrases import counted, listed
from osc_placement.model.quotas import Quota
from osc_placement.questions.fit import Fit
from osc_placement.questions.ticket import allowance

_MOST_HOSTS = 20


def fit_record(found: Fit) -> dict[str, object]:
    return {
        "fits": found.fits,
        "exact": found.exact,
        "limited_by": list(found.limited_by),
        "hosts": [
            {"name": host.name, "uuid": host.uuid, "fits": host.fits} for host in found.hosts
        ],
        "assumed": list(found.assumed),
        "unjudged": list(found.unjudged),
        "flavor": found.flavor,
        "quota": quota_record(found.quota),
    }


def quota_record(quota: Quota | None) -> dict[str, object] | None:
    return {"allows": quota.allows, "limited_by": list(quota.limited_by)} if quota else None


def draw_fit(canvas: Canvas, found: Fit, names: Names, explain_line: str) -> None:
    canvas.paragraph(_summary(found, names), style="bold")
    if (quota := found.quota) and quota.allows < found.fits:
        canvas.paragraph(f"But the project's quota allows {allowance(quota)}.", style="yellow")
    elif quota:
        canvas.paragraph(f"The project's quota allows {allowance(quota)}.")
    if not found.fits:
        canvas.line("To see why: ", canvas.text(explain_line, "cyan"))
    elif not (found.exact or found.unjudged):
        canvas.paragraph(
            "There are too many ways to combine providers to prove that it is the most."
        )
    for remark in found.remarks:
        canvas.paragraph(remark)
    if found.fits:
        canvas.line()
        rows = [(names.short(host.uuid), host.fits) for host in found.hosts[:_MOST_HOSTS]]
        canvas.columns(
            [canvas.heading("host", "fits"), *rows], right=(1,), indent="  ", clipped=[0]
        )
    if rest := found.hosts[_MOST_HOSTS:]:
        others = counted(len(rest), "more host")
        canvas.line(f"  and {sum(host.fits for host in rest)} on {others}; -f json lists them all")
    draw_caveats(canvas, found.caveats)


def _summary(found: Fit, names: Names) -> str:
    limits = names.within(listed(found.limited_by or [""]))
    of_flavor = f" of {found.flavor}" if found.flavor else ""
    if not found.fits:
        cause = "because of" if found.remarks else "for want of"
        return f"None{of_flavor} fits, {cause} {limits}."
    count = counted(found.fits, f"more{of_flavor} fits", f"more{of_flavor} fit")
    if not found.exact:
        count = f"Up to {count}" if found.unjudged else f"At least {count}"
    return f"{count}, on {counted(len(found.hosts), 'host')}. The limit is {limits}."
