"""Keeps what the venue last showed of one symbol, the owner's part included."""

from tribunal.domain.money import ZERO
from tribunal.domain.trading.order import VenueState
from tribunal.domain.trading.trade import Trade


class Holdings:
    """The account's position on a symbol and what it could buy, as of the last current read.

    `owner_is_trading` says that the owner has a position or an order of their own there.
    """

    def __init__(self) -> None:
        self.position = ZERO
        self.buying_power = ZERO
        self.owner_is_trading = False

    def update(self, venue_state: VenueState) -> None:
        if venue_state.position is not None:
            self.position, self.buying_power = venue_state.position, venue_state.buying_power

    def note_owner(self, venue_state: VenueState) -> None:
        """Takes whatever a read shows to be the owner's. For when we hold nothing."""
        possibly_still = self.owner_is_trading and venue_state.unread
        self.owner_is_trading = bool(
            venue_state.position or venue_state.foreign_orders or possibly_still
        )

    def divide_coins(self, trade: Trade, last_trade: Trade | None) -> None:
        """Gives a new spot trade the last one's dust, and notes the rest as the owner's."""
        if last_trade:
            trade.carried = max(min(last_trade.size, self.position), ZERO)
            trade.carried_price = last_trade.dust_price
        trade.owners_share = self.position - trade.carried
