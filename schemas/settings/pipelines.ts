/** Settings of a workspace. */
export const workspacePipelinesSettings = {};
