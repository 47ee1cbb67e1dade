import { InvalidArgumentError, Option } from "commander";

export function modeOption(): Option {
  return new Option("--mode <mode>", "the space's mode from now on").choices(["chat", "plan", "review", "orchestrate"]);
}

export function wholeNumber(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("Give a whole number.");
  return Number(text);
}

export function numberFrom(min: number, max: number): (text: string) => number {
  return (text) => {
    const number = wholeNumber(text);
    if (number < min || number > max) throw new InvalidArgumentError(`Give a number from ${min} to ${max}.`);
    return number;
  };
}

export function dollarsAsCents(text: string): number {
  const cents = /^\$?(\d+\.?\d*|\.\d+)$/.test(text) ? Number(`${text.replace("$", "")}e2`) : 0;
  if (cents === 0) throw new InvalidArgumentError("Give US dollars above 0, such as 2.50.");
  return cents;
}

export function commaList(text: string, earlier: string[] = []): string[] {
  return [
    ...earlier,
    ...text
      .split(",")
      .map((item) => item.trim())
      .filter(Boolean),
  ];
}

export function pullRequest(text: string): { repository?: string; number: number } {
  const [, repository, number] = /^(?:([^#]+)#|#)?([1-9]\d*)$/.exec(text) ?? [];
  if (!number) throw new InvalidArgumentError("Give its number, as in 123 or NAME#123.");
  return { repository, number: Number(number) };
}
