"""The flags that name a learner and set it."""

import math

import click

from teachset.cli.fitting.kinds import KINDS, OF_KERNEL, Settings
from teachset.cli.flags import Decorator, Number, class_weight, flag_of, section, together


def check_settings(name: str, settings: Settings, also: tuple[str, ...] = ()) -> None:
    """Refuse a hyper-parameter that this learner and kernel would ignore."""
    kind, what = KINDS[name], name
    takes = kind.takes
    if kind.kernels:
        kernel = settings.kernel or kind.kernels[0]
        if kernel not in kind.kernels:
            raise click.UsageError(f"{name} takes --kernel {' or '.join(kind.kernels)}.")
        takes, what = (*takes, "kernel", *OF_KERNEL[kernel]), f"{name} with the {kernel} kernel"
    for setting in settings.given():
        if setting not in (*takes, *also):
            raise click.UsageError(
                f"{flag_of(setting)} does not apply to {what}, which takes "
                f"{', '.join(map(flag_of, takes))}."
            )
    if settings.gamma is not None and settings.sigma is not None:
        raise click.UsageError("--gamma and --sigma set the same thing. Give one of them.")
    if math.isinf(settings.C or 0) and name not in ("perceptron", "logistic"):
        raise click.UsageError(f"--C must be finite for {name}.")


def _gamma(ctx: click.Context, param: click.Parameter, value: str | None) -> float | None:
    return None if value in (None, "scale") else Number(positive=True).convert(value, param, ctx)


_flag = section("The learner")


def fit_flag(names: list[str]) -> Decorator:
    words = f"Fit this target to DATA: {', '.join(names)}. By default svc."
    return _flag("--fit", type=click.Choice(names), metavar="NAME", help=words)


setting_flags = together(
    _flag("--kernel", type=click.Choice(list(OF_KERNEL)), help="By default rbf, the Gaussian."),
    _flag(
        "--C",
        "C",
        type=Number(positive=True, infinite=True),
        help="The cost of a margin error. Also a LIBSVM --model's -c.",
    ),
    _flag(
        "--gamma", metavar="NUMBER", callback=_gamma, help="By default 1 / (features x variance)."
    ),
    _flag("--sigma", type=Number(positive=True), help="Sets gamma to 1 / (2 sigma^2)."),
    _flag("--degree", type=click.IntRange(1), metavar="N", help="Of the polynomial kernel."),
    _flag("--coef0", type=Number(), help="The polynomial kernel's constant."),
    _flag("--alpha", type=Number(), help="The penalty, or a Gaussian process's noise."),
    _flag(
        "--epsilon", type=Number(), help="The half-width of svr's tube. Also a LIBSVM --model's -p."
    ),
    class_weight(_flag, "balanced, or such as yes:3,no:1. Also a LIBSVM --model's -w."),
    _flag(
        "--scale",
        type=click.Choice(["auto", "standard", "range", "none"]),
        help="How numbers are scaled. By default auto, and none for perceptron.",
    ),
    _flag("--classes", metavar="A,B", multiple=True, help="Keep only the rows of these classes."),
)
learner_flags = together(
    fit_flag(list(KINDS)),
    _flag(
        "--learner",
        type=click.Choice(["auto", *KINDS]),
        metavar="NAME",
        help="Teach this one to imitate --model: auto, which needs no settings, or as for --fit.",
    ),
    setting_flags,
)
