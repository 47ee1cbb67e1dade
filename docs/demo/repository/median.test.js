import { median } from "./median.js";

const cases = [
  { numbers: [3, 1, 2], expected: 2 },
  { numbers: [4, 1, 3, 2], expected: 2.5 },
  { numbers: [9, 10, 11], expected: 10 },
];

for (const { numbers, expected } of cases) {
  const actual = median(numbers);
  const call = `median([${numbers.join(", ")}])`;
  if (actual !== expected) process.exitCode = 1;
  console.log(actual === expected ? `pass  ${call} is ${actual}` : `FAIL  ${call} is ${actual}, not ${expected}`);
}
