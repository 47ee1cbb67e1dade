/** A module of the build, since that is the code which users run. */
export const built = <Module>(path: string) => import(`#dist/${path}.js`) as Promise<Module>;

export const {
  defineTool,
  startStint: startBuiltStint,
  z,
} = await built<typeof import("../../services/edges/library/index.ts")>("services/edges/library/index");
