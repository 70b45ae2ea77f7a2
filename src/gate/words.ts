/** A difference in mean score, with its sign: 0.153 is "+15 points". */
export function points(gain: number): string {
  return `${signed(gain)} ${Math.abs(Math.round(100 * gain)) === 1 ? "point" : "points"}`;
}

export function signed(gain: number): string {
  const whole = Math.round(100 * gain);
  return whole > 0 ? `+${whole}` : `${whole}`;
}

export function percent(share: number): string {
  return `${Number((100 * share).toPrecision(Math.abs(share) < 1 ? 2 : 3))}%`;
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
