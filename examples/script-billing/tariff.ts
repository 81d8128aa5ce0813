const perMinute: Record<string, string> = { local: '0.015', roaming: '0.42' };

/** Returns the price of a call, for which each minute begun counts in full. */
export function priceOf(kind: string, seconds: number): Decimal {
  if (!Object.hasOwn(perMinute, kind)) {
    throw new Error(`there is no tariff for ${kind}`);
  }
  return Decimal(seconds).div(60).round(0, 'ceiling').times(perMinute[kind]);
}
