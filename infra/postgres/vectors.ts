export type Vector = readonly number[];

/** One bit for each dimension. Vectors that point the same way share most, and plain Postgres can count that quickly. */
export function signsOf(vector: Vector): string {
  return vector.map((value) => (value > 0 ? "1" : "0")).join("");
}

export function cosine(one: Vector, other: Vector): number {
  const dot = (a: Vector, b: Vector): number => a.reduce((sum, value, index) => sum + value * (b[index] ?? 0), 0);
  return dot(one, other) / (Math.sqrt(dot(one, one) * dot(other, other)) || 1);
}
