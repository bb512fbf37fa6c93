from typing import Annotated

from typer import Exit, Option

from .terminal import note, say


def audit(
    model: Annotated[
        list[str] | None, Option("-m", "--model", metavar="ALIAS", help="A model on your gateway.")
    ] = None,
    config: Annotated[str | None, Option(metavar="FILE", help="By default ./toolmatrix.yaml.")] = None,
    upstream_port: Annotated[
        int | None, Option(metavar="N", help="Where the gateway finds our simulator; by default 8790.")
    ] = None,
    tools: Annotated[list[str] | None, Option(metavar="FILE", help="Your own tools, to send too.")] = None,
    out: Annotated[str, Option(metavar="DIR", help="Where the store and the report go.")] = "results",
    print_config: Annotated[
        bool, Option("--print-config", help="Print how to set up the gateway, and send nothing.")
    ] = False,
) -> None:
    """Find what a gateway loses, with our simulator as its upstream."""
    from ..audit import UPSTREAM_PORT, audit_config, audit_gateway

    port = UPSTREAM_PORT if upstream_port is None else upstream_port
    if print_config:
        say(audit_config(port))
        return
    note(f"{audit_config(port)}\n")
    results = audit_gateway(model or (), config=config, tools=tools, upstream_port=port, out=out)

    from ..reading.decision import decide
    from ..reading.summary import simulated_note
    from ..report import write_report

    decision = decide(results)
    say(f"{decision}\n\n{simulated_note(results.trials)}")
    note(f"\nThe trials are in {results.folder}, and the report is {write_report(results)}")
    raise Exit(decision.exit_code)
