"""The profiles of a propensity model's clusters."""

from training.report.parts import Axis, Bars, Figures, Section, bars, column, dig, shown, table


def segments(metrics: Figures) -> Section:
    profiles, from_history = dig(metrics, "segments") or [], bool(dig(metrics, "horizon_days"))
    names = [f"Segment {cluster}" for cluster in column(profiles, "cluster")]
    rate = "Purchase rate" if from_history else "Positive rate"

    def row(name: str, profile: Figures) -> list[str]:
        traits = (profile["description"] or "").replace("); ", ")\n")
        figures = (
            shown(profile[key], style)
            for key, style in (("size", ","), ("share", ".0%"), ("purchase_rate", ".0%"))
        )
        # A user's own columns keep their names.
        return [name, *figures, traits.replace("_", " ") if from_history else traits]

    panels = [
        bars(
            "Size",
            "Each answer's cluster is one of these segments.",
            names,
            Axis("Share of cases", "percent"),
            Bars("Share", column(profiles, "share"), "third"),
            flat=True,
        ),
        bars(
            rate,
            "As observed in the newest training examples.",
            names,
            Axis(rate, "percent"),
            Bars(rate, column(profiles, "purchase_rate")),
            flat=True,
        ),
        table(
            "Profiles",
            "The features that set each apart, against those of all cases.",
            ["Segment", "Cases", "Share", rate, "What sets it apart"],
            map(row, names, profiles),
        ),
    ]
    return Section("Segments", panels)
