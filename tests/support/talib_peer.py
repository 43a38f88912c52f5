"""TA-Lib's call for each output that it also has: the tests' oracle and the benchmark's peer."""

import numpy as np
import talib


def talib_outputs(candles):
    """Keyed by our names. TA-Lib has the regression's correlation where we have its square."""
    high, low, close, volume = candles.high, candles.low, candles.close, candles.volume
    hlc = high, low, close
    typical = talib.TYPPRICE(*hlc)
    return {
        "rsi_9": talib.RSI(close, 9),
        "rsi_14": talib.RSI(close, 14),
        "macd macd_signal macd_hist": talib.MACD(close),
        "stoch_k stoch_d": talib.STOCH(*hlc, 14, 3, 0, 3, 0),
        "williams_r_14": talib.WILLR(*hlc),
        "roc_10": talib.ROC(close),
        "momentum_10": talib.MOM(close),
        "ppo": talib.PPO(close),
        "tsi": talib.TSI(close),
        "kst kst_signal": talib.KST(close),
        "coppock": talib.COPPOCK(close),
        "ultimate": talib.ULTOSC(*hlc),
        "cci_20": talib.CCI(*hlc, 20),
        "sma_20": talib.SMA(close, 20),
        "sma_50": talib.SMA(close, 50),
        "sma_100": talib.SMA(close, 100),
        "sma_200": talib.SMA(close, 200),
        "ema_9": talib.EMA(close, 9),
        "ema_20": talib.EMA(close, 20),
        "wma_20": talib.WMA(close, 20),
        "adx_14": talib.ADX(*hlc),
        "plus_di_14": talib.PLUS_DI(*hlc),
        "minus_di_14": talib.MINUS_DI(*hlc),
        "supertrend supertrend_side": talib.SUPERTREND(*hlc),
        "tenkan kijun senkou_a senkou_b": talib.ICHIMOKU(high, low),
        "sar": talib.SAR(high, low),
        "trix_15": talib.TRIX(close, 15),
        "vortex_plus vortex_minus": talib.VORTEX(*hlc),
        "aroon_down aroon_up": talib.AROON(high, low, 25),
        "slope_20": talib.LINEARREG_SLOPE(close, 20),
        "r2_20": talib.CTI(close, 20),
        "atr_14": talib.ATR(*hlc),
        "atr_pct": talib.NATR(*hlc),
        "bb_upper bb_middle bb_lower": talib.BBANDS(close),
        "keltner_upper keltner_middle keltner_lower": talib.KC(*hlc),
        "donchian_upper donchian_middle donchian_lower": talib.DONCHIAN(high, low),
        "choppiness_14": talib.CHOP(*hlc),
        "vhf_28": talib.VHF(close),
        "obv": talib.OBV(close, volume),
        "ad": talib.AD(*hlc, volume),
        "pvt": talib.PVT(close, volume),
        "cmf_20": talib.CMF(*hlc, volume),
        "mfi_14": talib.MFI(*hlc, volume),
        "force_13": talib.EFI(close, volume),
        "emv_14": talib.EMV(high, low, volume),
        "twap_20": talib.SMA(typical, 20),
        "vwap_20": talib.VWMA(typical, volume, 20),
        "volume_ratio": talib.RVOL(volume),
        "stddev_20": talib.STDDEV(close, 20),
        "kurtosis_30": talib.KURTOSIS(talib.ROC(close, 1), 30),
    }


def talib_columns(candles):
    columns = {}
    for names, result in talib_outputs(candles).items():
        results = result if isinstance(result, tuple) else [result]
        columns |= zip(names.split(), (np.array(each, float) for each in results), strict=True)
    columns["r2_20"] **= 2
    return columns
