"""The Constants page: how the Poincaré and Sobolev constants and the thresholds are estimated."""

from pacviz import ui
from pacviz.common import formatting as fmt
from pacviz.report import tables, wording
from pacviz.report.figures import probes

view = ui.current_view()


def show_constants() -> None:
    sentence, chooser = ui.columns([2, 1], vertical_alignment="center")
    with chooser:
        loss = ui.page_control("loss", view.records, hide_label=True)
    shown = probes.LossConstants(view.certificate, loss)
    stand_in = view.certificate.borrows_from(loss)
    constant = fmt.number(shown.chosen.c_poincare[shown.index], 2, up=True)
    with sentence:
        if stand_in:
            ui.answer(
                f"The data loss borrows C_P = **{constant}** from {stand_in}, unchecked. "
                f"The probes below are {stand_in}'s."
            )
        else:
            ui.answer(
                f"On every probe near the prior, the variance of {loss} is at most **{constant}** times its clipped "
                "gradient."
            )

    upper_left, upper_right = ui.columns([1, 1], gap="medium")
    lower_left, lower_right = ui.columns([1, 1.7], gap="medium")
    reading = "A probe is the prior moved in a random direction. The constant is the highest filled dot."
    ui.chart(shown.poincare(view.records), reading, "poincare", loss, place=upper_left)
    reading = "Each curve starts at its probe's Poincaré ratio. The constant is the highest point of any."
    ui.chart(shown.sobolev(), reading, "sobolev", loss, place=upper_right)
    reading = "A low threshold inflates the constant, and a high one costs directly. L sits between."
    ui.chart(shown.gap(), reading, "gap", loss, place=lower_left)
    with lower_right:
        ui.table(tables.constants_table(view.certificate))
        ui.note(
            "These are maxima over a few random directions, not suprema. "
            f"Over 100% on the recheck means that a constant is too small. {wording.at_points(view.certificate)}"
        )


if withheld := wording.no_gradient_bounds(view.certificate):
    ui.answer("This problem's bounds rest on **no estimated constants**.")
    ui.text(f"{withheld} The bounds that remain need only the cap B.")
    ui.table(tables.losses_table(view.certificate))
else:
    show_constants()
