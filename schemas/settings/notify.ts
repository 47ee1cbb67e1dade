/** Settings of a workspace. */
export const workspaceNotifySettings = {};
