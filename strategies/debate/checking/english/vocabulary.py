"""The English in which traders quote numbers."""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


LEVELS = _set(
    "support supports resistance resistances high low highs lows floor ceiling swing_high "
    "swing_low fib retracement supply_zone demand_zone level"
)
"""These may be read off the chart, and so need not be the fact of that name."""

BARRIERS = _set("support supports resistance resistances floor ceiling")

RANKS = _set("first nearest immediate closest second secondary third")

EVERYDAY = _set("volume momentum force ultimate open ask bid entropy skew spread imbalance signal")
"""Also plain words, so a number must follow closely to be theirs."""

FASTER = _set("fast faster quick quicker short shorter 9 nine both rsis")
"""Beside one of these, "RSI" may be that of 9 periods."""

DETERMINERS = _set("the a an its my our your this that")

COPULAS = _set(
    "is are sits sit sitting stands standing remains stays holds holding hovers hovering lies "
    "lie rests trades trading traded closed reads reading prints printed shows showing now "
    "span spans runs running ran consolidating registers measures printing being read "
    "priced pinned"
)
MOVES = _set(
    "rose risen fell fallen climbed dropped slipped slid sank sunk pushed rallied jumped "
    "moved dipped eased cooled recovered bounced settled finished ended broke broken out"
)
ARRIVALS = MOVES | _set("up down back")
VERBS = COPULAS | _set(
    "says means suggests indicates signals confirms supports implies favours favors points "
    "warns leaves tells keeps has"
)
"""Words that end in s, and yet are not things counted."""

HEDGES = _set("near nearly around about roughly approximately approx almost ~ ≈")
ABOVE = _set("above over > past beyond")
BELOW = _set("below under < beneath")
SIDES = ABOVE | BELOW

PREPOSITIONS = SIDES | _set("between plus minus from than")
"""A name after one of these is not the subject of the verb that follows it."""

FALLS = _set(
    "negative down outflow outflows fell fallen falling fall decline declined drop dropped loss "
    "lost shed slid slipped sunk sank shrunk bled drained contracted lower below under beneath "
    "slide selloff shorts sell sellers selling offer offers ask asks bearish"
)
"""These can stand for a minus sign."""

RISES = _set(
    "positive up inflow inflows rose risen rising rise gain gained added climbed rallied rally "
    "advance advanced grown increase increased jumped surged higher above longs"
)

CHANGES = _set(
    "up down gained added risen rose climbed grown jumped lost shed fallen fell dropped "
    "declined slid bled inflows outflows"
)
"""The number after one of these is how much something changed."""

LINKS = (
    COPULAS
    | HEDGES
    | _set(
        "at of = : ( @ , to just only still currently exactly equals hit reached between through"
    )
)
"""The word just before a quoted value."""

FILLERS = (
    LINKS
    | MOVES
    | SIDES
    | _set(
        "a an the its has have current latest last level levels line zone area value band bands "
        "index oscillator retracement which already right firmly comfortably well far way "
        "overhead nearby flat rising falling acts acting as dynamic support supports resistance "
        "strong key higher lower positive negative elevated high low thin heavy tight wide "
        "today in changing hands up down back bullish bearish neutral overbought oversold weak "
        "mere modest healthy away territory action provides offers floor ceiling set gauge "
        "indicator exponent reading was print envelope"
    )
)
"""Words between a name and a number that leave no doubt whose number it is."""

READINGS = _set("reading value level print figure score rate line")
"""In "a reading of 28" the number is the indicator's, but not in "a range of 28"."""

PADDING = _set(
    "the a an key first next nearest major main strong prior recent usual level reading fast"
)
PAIRS = _set("vs versus against > <")
RESUMPTIONS = _set("it its is are has have now still currently stands sits reads trades remains")
"""A clause that opens with one of these goes on about the sentence's subject."""

ASIDES = _set("at now currently which")
CLAUSE_ENDS = _set(", ; but while whereas although though because so and with yet — ) versus vs")

CONDITIONS = _set("if unless until once when whenever should assuming suppose provided ideally")
HABITS = _set("usually typically normally often rarely historically tends tend")
UNREAL = (
    CONDITIONS
    | HABITS
    | _set(
        "poised would could may might will can must need needs expect expects expected want "
        "wait waiting watch toward towards room before were cannot risk risks likely break "
        "breaks reclaim reclaims require requires see look scenario worst hope hopes prefer "
        "course space scope"
    )
)
"""What follows is supposed or foreseen."""

NEGATIONS = _set("not never no neither nor isn hasn doesn didn nowhere approaching nearing")
REJECTIONS = _set("not hardly")
"""Just before a name, as in "hardly an RSI of 20", these deny its value."""

PAST = _set(
    "was had ago earlier yesterday previous previously peaked bottomed topped prior during "
    "peak ranged averaged averages then similar started began morning monday tuesday "
    "wednesday thursday friday saturday sunday cases precedent precedents"
)
PRESENT = _set("now currently already today")
IRREGULAR = _set("hit stood sat fell rose sank went read")
HEARSAY = _set(
    "claims claimed claim says said quotes quoted cites cited reports asserts "
    "misquoted misread headline headlines analyst analysts contrary stated argues argued "
    "insists thinks doubt reject misstates misstated overstates overstated understates "
    "understated gave alleged alleges purported supposed supposedly"
)
DENIALS = _set(
    "wrong false incorrect mistaken untrue misquoted invented match stale outdated fabricated "
    "fiction error inaccurate exaggerated exaggeration typo nonsense"
)
SPEAKERS = _set("bull bear opponent")
ENDORSEMENTS = _set(
    "agree accurate correct correctly right rightly outweighs decisive persuasive valid "
    "confirms verified accept convincing compelling real"
)
OTHER_THINGS = _set(
    "stop stops target targets entry invalidation profit probability chance odds confidence "
    "ratio threshold cutoff by from than since within long short period off i we annualised "
    "annualized annualises annualizes worth becomes starts gained lost gap difference "
    "distance conviction lead margin cross crossover setting settings plus minus fee fees "
    "slippage trendline objective"
)
"""A number after one of these is not the indicator's value."""

PLANS = _set("invalidation trigger exit stop entry condition target")
"""After one of these, as in "Trigger: ADX > 35", a comparison is yet to come true."""

OTHER_PRICES = _set(
    "buy sell short long exit liquidation traded weighted fair fill a an any such target "
    "entry stop invalidation limit to average push pushes take takes send sends drive "
    "drives drag drags pull pulls lift lifts keep get on"
)
"""A price, or a close, after one of these is not the present one."""

UNCOMPUTED = _set("average psychological round time normal typical x new")
"""A name just after one of these, as in "average volume" or "all-time high", is not the fact."""

ORDERS = _set("buy sell scale sl tp profit stops targets")
TRADES = ORDERS | _set(
    "short shorting long cover add aim retest objective targeting projects opens exposes "
    "upside downside run play move bounce pullback breakout breakdown bid bids offers orders"
)
"""A number after one of these belongs to a plan or a forecast."""

WAGERS = _set(
    "thesis idea trade setup call position wrong invalid invalidated invalidates void "
    "reward risk breakeven case fair fill"
)
"""A sentence about one of these may well give a price of the speaker's own choosing."""

TOUCHES = _set(
    "times occasions touch touches tests retests rejections rallies advances attempts "
    "bounces visits"
)
"""What is counted of a level."""

CURRENT = _set("current present actual today")
"""Just before a number, these make it the present value, whatever else is supposed."""

OTHERS = _set(
    "1h 4h daily weekly fast slow upper lower middle one other latest reading value figure "
    "index gauge indicator oscillator second secondary third next another positive negative "
    "itself"
)
"""These stand in for a name just given: "RSI is 47 and the weekly 53"."""

MULTIPLES = _set("x times")
RATES = MULTIPLES | _set("% bps")
DISTANCES = _set("above below away higher lower more less from off short")
SPANS = DISTANCES | _set("distance gap risk reward under overhead wide apart up down")
"""Beside one of these, a number far from the price is a distance."""
UNITS = _set(
    "atr atrs candle candles bar bars period periods hour hours day days week weeks month "
    "months minute minutes r touches tests h d w sigma standard st nd rd th s session "
    "sessions occasions setting touch"
)

CUSTOMARY = _set("0 0.5 1 2 3 20 25 30 38.2 40 50 60 61.8 70 80 100 200")
"""The round values at which indicators are said to give a signal."""


def side_of(word: str) -> int:
    """1 for a word that means above, -1 for below, and otherwise 0."""
    return (word in ABOVE) - (word in BELOW)
