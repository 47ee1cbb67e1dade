/** Settings of an agent. */
export const followUpsSettings = {};
