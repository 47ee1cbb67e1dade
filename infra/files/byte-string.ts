/**
 * Bytes as a string, one character each. Files, their names and patches need not be UTF-8, and this keeps them
 * exact while they serve as strings.
 */
export type Bytes = string;

export const toBytes = (text: string): Bytes => Buffer.from(text).toString("latin1");

export const toText = (bytes: Bytes): string => Buffer.from(bytes, "latin1").toString();
