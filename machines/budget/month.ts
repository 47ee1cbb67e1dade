/** The calendar month in UTC, such as 2027-01. */
export function monthOf(at: string): string {
  return at.slice(0, 7);
}

export function addMonths(month: string, count: number): string {
  const date = new Date(startOf(month));
  date.setUTCMonth(date.getUTCMonth() + count);
  return monthOf(date.toISOString());
}

export function endOf(month: string): string {
  return startOf(addMonths(month, 1));
}

function startOf(month: string): string {
  return `${month}-01T00:00:00.000Z`;
}
