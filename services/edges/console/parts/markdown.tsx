import { memo, type ReactNode } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import gfm from "remark-gfm";

/** Parsing takes more than linear time on odd input, and would freeze the page. */
const MAX_PARSED_CHARS = 30_000;

const outward = { target: "_blank", rel: "noreferrer" };

/** Raw HTML is shown as text. An image becomes a link, since fetching it would tell its site what the model put in the address. */
const components: Components = {
  a: ({ href, children }) => (
    <a href={href} {...outward}>
      {children}
    </a>
  ),
  img: ({ src, alt }) => (
    <a href={src} {...outward}>
      [image: {alt || src}]
    </a>
  ),
  input: ({ checked }) => (checked ? "☑" : "☐"),
};

export const Markdown = memo(function Markdown({ text }: { text: string }): ReactNode {
  if (text.length > MAX_PARSED_CHARS) return <p className="verbatim">{text}</p>;
  return (
    <div className="markdown">
      <ReactMarkdown remarkPlugins={[gfm]} components={components}>
        {text}
      </ReactMarkdown>
    </div>
  );
});
