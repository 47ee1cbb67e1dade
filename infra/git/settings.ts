export type GitSetting = readonly [key: string, value: string];

/** The variables that give git these settings, after those that `env` gives it already. */
export function settingsEnv(
  settings: readonly GitSetting[],
  env: Readonly<Record<string, string | undefined>>,
): Record<string, string> {
  const taken = Number(env.GIT_CONFIG_COUNT ?? 0);
  const variables = settings.flatMap(([key, value], index): GitSetting[] => [
    [`GIT_CONFIG_KEY_${taken + index}`, key],
    [`GIT_CONFIG_VALUE_${taken + index}`, value],
  ]);
  return { GIT_CONFIG_COUNT: String(taken + settings.length), ...Object.fromEntries(variables) };
}
