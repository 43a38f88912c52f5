"""The MCP server's tools. Their docstrings are what the agent reads."""

from importlib.metadata import version
from typing import Annotated, Any, Literal

import msgspec
from mcp.server import MCPServer
from mcp.server.mcpserver import Image
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from tribunal.adapters.signals import LONGEST_REASONING
from tribunal.daemon.logs.redaction import redact
from tribunal.daemon.mcp.replies import NOTICE, decoded, reply_text
from tribunal.daemon.mcp.source import Source
from tribunal.domain.errors import TribunalError
from tribunal.domain.text import one_line, shortened

MAX_CHART_BYTES = 700_000
"""With this much in base64, and the text, a reply stays under a megabyte."""

_LONGEST_ERROR = 1000
_INSTRUCTIONS = (
    "Tribunal is a crypto trading daemon. Analysts propose trades, every call is scored, and each "
    "analyst is believed only as far as its record has earned. These tools cannot place an order "
    "or change a setting. Times are UTC, and R is the loss at a trade's stop. " + NOTICE
)
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_PROPOSES = ToolAnnotations(read_only_hint=False, destructive_hint=True, idempotent_hint=False)

_Id = Annotated[str, Field(pattern=r"^[A-Za-z0-9-]{1,64}$")]
_Symbol = Annotated[str, Field(max_length=100, description="Such as BTC, or BTC/USDT:USDT.")]
_Analyst = Annotated[str, Field(max_length=240, description="A name on the leaderboard.")]
_Limit = Annotated[int, Field(ge=1, le=50)]
_Before = Annotated[_Id | None, Field(description="For the next page: the last reply's `older`.")]
_Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class _Server(MCPServer[None]):
    """Refuses unknown arguments, and gives the agent an expected failure in a few words."""

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        try:
            await self._check_names(name, arguments)
            return await super().call_tool(name, arguments, context)
        except ToolError as error:
            cause = error.__cause__
            error.args = (_brief(str(error)),)
            if isinstance(cause, TribunalError | OSError):
                raise ToolError(_brief(str(cause))) from None
            raise

    async def _check_names(self, name: str, arguments: dict[str, Any]) -> None:
        """The SDK would ignore a misspelt argument, and a verdict would get the default."""
        for tool in await self.list_tools():
            known = tool.input_schema.get("properties", {})
            if tool.name == name and arguments.keys() - known:
                raise ToolError(f"{name} takes only: {', '.join(known) or 'no arguments'}.")


class _Readers:
    """The tools that read the account."""

    def __init__(self, source: Source) -> None:
        self._source = source

    async def status(self) -> str:
        """Get the daemon's state, its symbols, equity, open positions, halts and health.

        If `daemon` is not `running`, this is the state as last stored, at `time`.
        """
        return reply_text(await self._read("status"))

    async def leaderboard(self) -> str:
        """Get each analyst's standing: its edge in R, progress to proof, trades and model bill.

        Only `proven` is evidence of an edge. `believed_r` is hypothetical.
        """
        return reply_text(await self._read("analysts"))

    async def record(self, analyst: _Analyst | None = None) -> str:
        """Get one analyst's record: calibration, Brier score, and daily trust, newest first."""
        return reply_text(await self._read("record", analyst=analyst))

    async def trades(
        self,
        symbol: _Symbol | None = None,
        analyst: _Analyst | None = None,
        sort: Literal["oldest", "best", "worst"] | None = None,
        limit: _Limit = 20,
        before: _Before = None,
    ) -> str:
        """List open positions, totals and closed trades, newest first unless sorted otherwise.

        A trade has the id of the decision that opened it.
        """
        asked = {"symbol": symbol, "analyst": analyst, "sort": sort}
        return reply_text(await self._read("trades", **asked, limit=limit, before=before))

    async def decisions(
        self,
        symbol: _Symbol | None = None,
        analyst: _Analyst | None = None,
        outcome: Literal["approved", "awaiting", "refused", "held", "scored", "managed", "error"]
        | None = None,
        day: Annotated[str, Field(max_length=10, description="YYYY-MM-DD.")] | None = None,
        limit: _Limit = 20,
        before: _Before = None,
    ) -> str:
        """List what was decided about each verdict, newest first, from the end of `day` back."""
        asked = {"symbol": symbol, "analyst": analyst, "outcome": outcome, "day": day}
        return reply_text(await self._read("decisions", **asked, limit=limit, before=before))

    async def decision(
        self, id: _Id, charts: bool = True, papers: bool = False
    ) -> list[str | Image]:
        """Explain one decision: the argument, facts, the gate's arithmetic, rules and outcome.

        The id may be cut to its start. `charts` adds the pictures that the analyst saw, and
        `papers` adds its prompts and replies, with the news.
        """
        answer = await self._read("decisions/{id}", id=id, papers=str(papers).lower())
        room, pictures = MAX_CHART_BYTES, {}
        for view in answer["charts"] if charts else ():
            picture = await self._source.chart(answer["id"], view)
            if len(picture) <= room:
                room, pictures[view] = room - len(picture), Image(data=picture, format="png")
        return [reply_text(answer | {"attached": list(pictures)}), *pictures.values()]

    async def market(self, symbol: _Symbol) -> str:
        """Get a followed market's price, computed facts and latest closed candles, oldest first.

        The facts are those that Tribunal's own models are shown. It needs a running daemon.
        """
        return reply_text(await self._read("market", symbol=symbol))

    async def _read(self, path: str, **asked: object) -> dict[str, Any]:
        given = {name: str(value) for name, value in asked.items() if value is not None}
        return decoded(await self._source.read(path, given))


class _Submitter:
    """The tool that speaks as one analyst. The agent never sees the token."""

    def __init__(self, source: Source, analyst: str, token: str) -> None:
        self._source, self._analyst, self._token = source, analyst, token

    async def submit_verdict(
        self,
        symbol: _Symbol,
        side: Literal["long", "short"],
        action: Literal["enter", "hold", "keep", "tighten", "close"] = "enter",
        probability: Annotated[float, Field(ge=0, le=1)] | None = None,
        stop_atr: _Positive | None = None,
        target_atr: _Positive | None = None,
        invalidation: _Positive | None = None,
        new_stop: _Positive | None = None,
        reasoning: Annotated[str, Field(max_length=LONGEST_REASONING)] | None = None,
    ) -> str:
        """Put a verdict on your record for good. If the gate agrees, the account trades on it.

        It is scored from the next quote, and one counts for each symbol and candle. `hold` gives a
        view without asking for a trade. `keep`, `close`, and `tighten` with the price `new_stop`
        concern your own position, and an entry against that position closes it.

        `stop_atr` and `target_atr` are distances in ATR, by default 2 and 3. `probability` is the
        chance that the target comes first. `invalidation` is a price, between half way to the stop
        and the stop, that would prove the idea wrong.

        After a few seconds, the `decision` tool says what the gate made of it.
        """
        fields = {
            "token": self._token,
            "symbol": symbol,
            "side": side,
            "action": action,
            "probability": probability,
            "stop_atr": stop_atr,
            "target_atr": target_atr,
            "invalidation": invalidation,
            "new_stop": new_stop,
            "reasoning": reasoning,
        }
        receipt = decoded(await self._source.submit(self._analyst, msgspec.json.encode(fields)))
        if not receipt.get("accepted"):
            raise TribunalError(f"Refused ({receipt.get('outcome')}): {receipt.get('message')}")
        return reply_text({"analyst": self._analyst} | receipt)


def build_server(source: Source, signer: tuple[str, str] | None = None) -> MCPServer[None]:
    """`signer` is an analyst's name and token. Without one, every tool only reads."""
    role = f" Your verdicts stand trial as the analyst {signer[0]}." if signer else ""
    server = _Server(
        "tribunal",
        instructions=_INSTRUCTIONS + role,
        version=version("tribunal-trader"),
        log_level="WARNING",
    )
    readers = _Readers(source)
    for name in ("status", "leaderboard", "record", "trades", "decisions", "decision", "market"):
        server.add_tool(getattr(readers, name), annotations=_READS, structured_output=False)
    if signer:
        tool = _Submitter(source, *signer).submit_verdict
        server.add_tool(tool, annotations=_PROPOSES, structured_output=False)
    return server


def _brief(error: str) -> str:
    return shortened(one_line(redact(error)), _LONGEST_ERROR)
