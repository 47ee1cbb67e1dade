import { fileTypeFromBuffer } from "file-type";
import { imageDimensionsFromData } from "image-dimensions";

// A refused image would stay in the history and fail every later request, and a run may change its model. So the
// limits are those of the strictest large provider, Anthropic: 5 MiB as base64, and 8,000 pixels a side.
export const MAX_IMAGE_BYTES = (5 * 1024 * 1024 * 3) / 4;
const MAX_SIDE_PIXELS = 8000;

/** The formats that providers take, each with a test that the file was written to its end. */
const IS_WHOLE: Record<string, (bytes: Buffer) => boolean> = {
  "image/png": (bytes) => bytes.includes("IEND\xae\x42\x60\x82", 0, "latin1"),
  "image/jpeg": (bytes) => bytes.lastIndexOf("ffd9", -1, "hex") > bytes.lastIndexOf("ffda", -1, "hex"),
  "image/gif": (bytes) => bytes.at(-1) === 0x3b,
  "image/webp": (bytes) => bytes.readUInt32LE(4) + 8 <= bytes.length,
};

/** Goes by the first bytes. Undefined unless they start an image of a format that providers take. */
export async function imageTypeOf(bytes: Uint8Array): Promise<string | undefined> {
  const type = await fileTypeFromBuffer(bytes).catch(() => undefined);
  return type && type.mime in IS_WHOLE ? type.mime : undefined;
}

export async function inspectImage(bytes: Uint8Array): Promise<{ mediaType: string } | { problem: string }> {
  const mediaType = await imageTypeOf(bytes);
  if (!mediaType) return { problem: "not a PNG, JPEG, GIF or WebP image" };
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const size = imageDimensionsFromData(bytes);
  if (!size?.width || !size.height || !IS_WHOLE[mediaType]?.(buffer)) return { problem: "damaged or incomplete" };
  if (Math.max(size.width, size.height) > MAX_SIDE_PIXELS) {
    return { problem: `${size.width}×${size.height} pixels > the providers' limit of ${MAX_SIDE_PIXELS} a side` };
  }
  if (mediaType === "image/gif" && buffer.includes("NETSCAPE2.0")) return { problem: "animated" };
  return { mediaType };
}
