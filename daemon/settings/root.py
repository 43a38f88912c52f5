"""This module gathers every settings section."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace
from platformdirs import user_state_path
from pydantic import BaseModel, Field, PrivateAttr, SecretStr, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from tribunal.adapters.alerts.settings import AlertSettings
from tribunal.adapters.exchange.settings import ExchangeSettings
from tribunal.adapters.feeds.settings import FeedSettings
from tribunal.adapters.live.settings import LiveSettings
from tribunal.adapters.model.settings import ModelSettings
from tribunal.adapters.mqtt.settings import MqttSettings
from tribunal.adapters.store.settings import StoreSettings
from tribunal.adapters.telegram.settings import TelegramSettings
from tribunal.daemon.dashboard.settings import DashboardSettings
from tribunal.daemon.logs.settings import LogSettings
from tribunal.daemon.settings.analysts import AnalystSettings, check_together, layered
from tribunal.daemon.settings.sections import MarketSettings, PaperSettings
from tribunal.domain.analysis.style import STYLES, Style
from tribunal.domain.errors import BadInput
from tribunal.domain.trading.account import Mode
from tribunal.risk.settings import CostSettings, ExitSettings, RiskSettings
from tribunal.strategies.charts.settings import ChartSettings
from tribunal.strategies.debate.settings import DebateSettings


def _users_state_dir() -> Path:
    try:
        return user_state_path("tribunal")
    except RuntimeError:
        raise BadInput("This user has no home directory. Set state_dir, or HOME.") from None


class Settings(BaseSettings):
    """This holds every section, under the name that it has in the file."""

    model_config = SettingsConfigDict(
        env_prefix="TRIBUNAL_",
        env_nested_delimiter="__",
        enable_decoding=False,
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
    )

    state_dir: Path = Field(default_factory=_users_state_dir)
    """Holds the databases and logs. Default: ~/.local/state/tribunal on Linux."""

    exchange: ExchangeSettings = ExchangeSettings()
    market: MarketSettings = MarketSettings()
    paper: PaperSettings = PaperSettings()
    model: ModelSettings = ModelSettings()
    debate: DebateSettings = DebateSettings()
    risk: RiskSettings = RiskSettings()
    exits: ExitSettings = ExitSettings()
    costs: CostSettings = CostSettings()
    live: LiveSettings = LiveSettings()
    chart: ChartSettings = ChartSettings()
    feeds: FeedSettings = FeedSettings()
    dashboard: DashboardSettings = DashboardSettings()
    alerts: AlertSettings = AlertSettings()
    telegram: TelegramSettings = TelegramSettings()
    mqtt: MqttSettings = MqttSettings()
    store: StoreSettings = StoreSettings()
    logs: LogSettings = LogSettings()
    analysts: dict[str, AnalystSettings] = {}

    _options: tuple[str, ...] = PrivateAttr(())

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """`load_settings` layers the sources, so that an error can say which one was wrong."""
        return (init_settings,)

    @field_validator("state_dir")
    @classmethod
    def _from_home(cls, path: Path) -> Path:
        try:
            return path.expanduser().absolute()
        except RuntimeError:
            raise ValueError("that user's home directory is unknown; write the full path") from None

    @field_validator("analysts")
    @classmethod
    def _fit_together(
        cls, analysts: dict[str, AnalystSettings], info: ValidationInfo
    ) -> dict[str, AnalystSettings]:
        check_together(analysts)
        for key in ("token", "monitor_token"):
            taken = getattr(info.data.get("dashboard"), key, None)
            if taken and any(analyst.token == taken for analyst in analysts.values()):
                raise ValueError(f"an analyst has dashboard.{key} as its token; give it its own")
        return analysts

    def each_analyst(self) -> dict[str, "Settings"]:
        """The settings as each analyst has them, by its name. An unnamed one's is empty.

        Models with no budget of their own share the top-level one equally, so that adding an
        analyst never raises the bill.
        """
        models = {name: own.model_over(self.model) for name, own in self.analysts.items()}
        paid = [name for name, model in models.items() if model.name not in (None, "baseline")]

        def sharing(key: str) -> int:
            return sum(key not in self.analysts[n].debate.model_fields_set for n in paid) or 1

        shares = {
            "daily_budget": self.debate.daily_budget / sharing("daily_budget"),
            "daily_tokens": self.debate.daily_tokens // sharing("daily_tokens"),
        }
        return {
            name: self.model_copy(
                update={
                    "model": models[name],
                    "debate": own.debate_over(self.debate.model_copy(update=shares)),
                    "chart": layered(own.chart, self.chart),
                    "analysts": {name: own},
                }
            )
            for name, own in self.analysts.items()
        } or {"": self}

    @property
    def analyst(self) -> tuple[str, AnalystSettings]:
        """The name and table of the analyst whose settings these are: see `each_analyst`."""
        return next(iter(self.analysts.items()), ("", AnalystSettings()))

    @property
    def style(self) -> Style:
        style = STYLES[self.market.style]
        return replace(style, timeframe=self.market.timeframe or style.timeframe)

    def account(self, mode: Mode) -> str:
        """Whose books a mode keeps: `paper`, `live`, or `demo` for a venue's demo account."""
        return "demo" if mode == "live" and self.live.demo else mode

    def options(self, mode: Mode) -> tuple[str, ...]:
        """The options by which another command reaches this account."""
        return ("--live", *self._options) if mode == "live" else self._options

    def directory(self, mode: Mode) -> Path:
        return self.state_dir / self.account(mode)

    def log_file(self, mode: Mode) -> Path:
        return self.directory(mode) / "tribunal.log"

    def make_directory(self, mode: Mode) -> Path:
        """Only its owner may enter it, which is what guards the control socket."""
        directory = self.directory(mode)
        try:
            directory.mkdir(0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise BadInput(
                f"Cannot make {directory}: {error.strerror}. Set state_dir to a writable place."
            ) from error
        return directory

    def secrets(self) -> list[str]:
        return list(_secrets_in(self))


def _secrets_in(value: object) -> Iterator[str]:
    match value:
        case SecretStr():
            yield value.get_secret_value()
        case BaseModel():
            yield from _secrets_in(vars(value))
        case dict():
            yield from _secrets_in(list(value.values()))
        case list() | tuple():
            for item in value:
                yield from _secrets_in(item)
