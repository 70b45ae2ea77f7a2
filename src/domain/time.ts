const HOUR = 3_600_000;
export const DAY = 24 * HOUR;

export const daysAfter = (time: string, days: number): string => new Date(Date.parse(time) + days * DAY).toISOString();
export const ageInDays = (time: string, now: Date): number => (now.getTime() - Date.parse(time)) / DAY;
export const latestOf = (first: string, ...others: string[]): string => [first, ...others].sort().at(-1) ?? first;
