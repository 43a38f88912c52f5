"""This module lists the bot's commands, and the names that freqtrade's users know them by."""

from tribunal.adapters.telegram.messages import Outgoing, Run

MENU = (
    ("status", "Equity, positions, halts and health"),
    ("positions", "Each open position, with its stop and profit"),
    ("analysts", "The leaderboard"),
    ("why", "The latest decision with its charts, or that of a coin or an id"),
    ("trades", "The latest closed trades, or those of a coin"),
    ("report", "Profit, refusals and the record"),
    ("approve", "Approve or decline the entries that wait"),
    ("pause", "Stop new entries; open positions stay managed"),
    ("resume", "Allow entries again, after a pause or a halt"),
    ("close", "Close one position at market"),
    ("flatten", "Close every position, and pause"),
    ("help", "This list"),
)
ALIASES = {
    **dict.fromkeys(("balance", "health"), "status"),
    "count": "positions",
    "leaderboard": "analysts",
    **dict.fromkeys(("profit", "performance", "stats"), "report"),
    "decline": "approve",
    **dict.fromkeys(("stop", "stopentry", "stopbuy"), "pause"),
    **dict.fromkeys(("forceexit", "forcesell", "fx"), "close"),
}
HELP = Outgoing(
    [Run("\n".join(f"/{name} – {about}" for name, about in MENU))],
    keyboard=[["/status", "/positions", "/analysts"], ["/why", "/report", "/help"]],
)
