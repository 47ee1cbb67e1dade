/** Settings of a workspace. */
export const workspaceRecallSettings = {};
