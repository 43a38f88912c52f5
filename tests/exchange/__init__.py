"""A loopback exchange that the real ccxt client can trade on. Everything it does is simulated.

    async with Simulator(prices={"BTCUSDT": 100}).serving() as sim:  # Or: with ....threaded()
        settings = ExchangeSettings(id="bybit", base_url=sim.url)  # Keys: sim.key.id, .secret
        venue = sim.venue("bybit")
        sim.faults.lose_reply("place")
        venue.set_price("BTCUSDT", 95)
        assert venue.position("BTCUSDT") == 0

`simulator` serves, `matching` keeps the account, `tape` the public market, `faults` what goes
wrong, and `protocols` says it all in each exchange's words.
"""
