"""The account's owner, who trades by hand, gives commands and restores backups."""

from decimal import Decimal

from tribunal.domain.records import Command
from tribunal.domain.time import SECOND


class Owner:
    def __init__(self, world):
        self._world, self._random, self._faults = world, world.random, world.faults
        self._backups = [world.disk.backup()]
        self._restore_rate = world.random.choice([0, 0, 0.006])
        self.restoring = False

    async def each_second(self):
        world, random = self._world, self._random
        listing = random.choice(world.listings)
        if random.random() < 0.015:
            self._meddle(listing)
        if world.trader and random.random() < 0.04:
            verb = random.choice(["pause", "close", "close", "flatten", *["resume"] * 8])
            await self.submit_command(verb, listing.symbol)
        elif world.trader and listing.stops() and random.random() < 0.06 * self._faults.ailing:
            await self.submit_command("close", listing.symbol)
        if self._restore_rate and random.random() < 0.02:
            self._backups.append(world.disk.backup())
        if world.trader and random.random() < self._restore_rate:
            self.restoring = True
            world.life.die("restore")

    async def submit_command(self, verb, symbol=""):
        command_result = await self._world.trader.submit_command(Command(verb, "cli", symbol))
        self._world.checks.commanded(command_result)

    def restore(self):
        backup = self._random.choice(self._backups)
        self._world.disk.rows = {kind: dict(table) for kind, table in backup.items()}
        self.restoring = False

    def meddle_in_debate(self, listing):
        """Not just after the read for another analyst's entry: no daemon could win that race."""
        flat = not (self._world.trader.engine.managers[listing.symbol].trade or listing.ours)
        chance = 0.5 if listing.owner_coins else 0.05
        if flat and not (listing.spot or self._faults.over) and self._random.random() < chance:
            if self._world.now() - listing.position_read_at < SECOND:
                return
            self._world.trace(listing.symbol, "OWNER trades while we are flat")
            listing.owner_trades(-listing.owner_coins or Decimal(3))

    def _meddle(self, listing):
        """Only while no order is on its way, since no daemon could win that race."""
        world, random, stops = self._world, self._random, listing.stops()
        trader, perpetual = world.trader, not listing.spot
        quiet = not world.in_flight and (
            not trader or trader.engine.managers[listing.symbol].settled
        )
        if not (stops and listing.size and quiet and random.random() < 0.7):
            if listing.spot:
                listing.owner_trades(Decimal(2))
        elif (
            perpetual and trader and not listing.size % listing.terms.lot and random.random() < 0.3
        ):
            self._note(listing, "owner_adds")
            if self._faults.active("outage"):
                listing.out_of_reach |= {each.order.id for each in listing.resting}
            listing.owner_trades(Decimal(3).copy_sign(listing.ours))
        elif random.random() < 0.5 or listing.shared:
            self._note(listing, "owner_cancels")
            listing.cancel(stops[0].id)
        else:
            self._note(listing, "owner_closes")
            listing.close_by_hand(perpetual and random.random() < 0.3)

    def _note(self, listing, deed):
        self._faults.note(deed)
        self._world.trace(listing.symbol, deed.upper())
