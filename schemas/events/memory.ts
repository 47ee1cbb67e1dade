export const memoryEvents = {};
