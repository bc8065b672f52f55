"""The layouts of spec-kit's steps and gates."""

from __future__ import annotations

from dataclasses import replace

from bot.render.catalogue import Catalogue
from bot.render.messages import File, RenderedMessage, controls, filled, lay_out
from router.features.spec.notices import SpecGate, SpecStep


@lay_out.register
def _step(notice: SpecStep, translate: Catalogue) -> RenderedMessage:
    return RenderedMessage(translate(f"SpecStep.{notice.step}"))


@lay_out.register
def _gate(notice: SpecGate, translate: Catalogue) -> RenderedMessage:
    text = filled(
        notice,
        translate,
        title=translate(f"spec.{notice.gate}"),
        changed=translate("spec.changed") if notice.has_changed else "",
    )
    approve, change, stop = controls(notice, translate)
    return RenderedMessage(
        text,
        controls=(replace(approve, tone="main"), replace(change, form=True), stop),
        files=tuple(File(one.name, one.text.encode()) for one in notice.documents),
    )
