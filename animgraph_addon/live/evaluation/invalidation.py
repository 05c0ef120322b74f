"""What an edit to a rig's binding leaves valid."""

from dataclasses import replace

from ....runtime.compiler.comparison import Comparison, Version
from .evaluator import RigBinding, RigEvaluator


def compared(earlier: RigEvaluator, binding: RigBinding) -> Comparison | None:
    """None if anything besides the graph and its clips has changed, and so every pose may have."""
    old = earlier.binding
    settings = replace(old.settings, property_names=binding.settings.property_names)
    if old._replace(definition=binding.definition, clips=binding.clips, settings=settings) != binding:
        return None
    if earlier.has_other_skeleton():
        return None
    played = earlier.player.instance.definition
    return Comparison(Version(played, old.clips), Version(binding.definition, binding.clips))


def still_serves(evaluator: RigEvaluator, binding: RigBinding) -> bool:
    """Whether it does all that an evaluator of this binding would, down to its messages."""
    if binding == evaluator.binding:
        is_same = not evaluator.has_other_skeleton()
    else:
        comparison = binding.settings == evaluator.binding.settings and compared(evaluator, binding)
        is_same = bool(comparison and comparison.are_identical)
    return is_same and not evaluator.has_other_objects()
