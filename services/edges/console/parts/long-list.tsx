import { useVirtualizer } from "@tanstack/react-virtual";
import { type ReactNode, useEffect, useLayoutEffect, useRef } from "react";

const NEAR_PIXELS = 40;

interface LongListProps<Item> {
  label: string;
  items: readonly Item[];
  children: (item: Item) => ReactNode;
  keyOf?: (item: Item) => string;
  /** Keeps the newest item in view, until the reader scrolls away from it. */
  followsEnd?: boolean;
  /** Called when the last item comes into view. */
  onEnd?: () => void;
}

/** Draws only the items that are in view. */
export function LongList<Item>({ label, items, children, keyOf, followsEnd, onEnd }: LongListProps<Item>): ReactNode {
  const frame = useRef<HTMLDivElement>(null);
  const reader = useRef({ isAtEnd: true, top: 0 });
  const list = useVirtualizer({
    count: items.length,
    getScrollElement: () => frame.current,
    estimateSize: () => 44,
    overscan: 20,
  });
  const [rows, height] = [list.getVirtualItems(), list.getTotalSize()];
  const showsLast = rows.at(-1)?.index === items.length - 1;

  useLayoutEffect(() => {
    if (followsEnd && reader.current.isAtEnd) frame.current?.scrollTo({ top: frame.current.scrollHeight });
  }, [followsEnd, height]);
  useEffect(() => {
    if (showsLast) onEnd?.();
  }, [showsLast, onEnd]);

  // Only a move upward leaves the end: a list that grows is for a moment not at its end either.
  const onScroll = ({ scrollTop, scrollHeight, clientHeight }: HTMLElement): void => {
    const { isAtEnd, top } = reader.current;
    reader.current = {
      top: scrollTop,
      isAtEnd: scrollHeight - scrollTop - clientHeight < NEAR_PIXELS || (isAtEnd && scrollTop >= top),
    };
  };
  const letGo = (): void => {
    reader.current.isAtEnd = false;
  };

  return (
    <div
      ref={frame}
      className="long-list"
      role="region"
      aria-label={label}
      tabIndex={0}
      onScroll={({ currentTarget }) => onScroll(currentTarget)}
      onClick={letGo}
    >
      <div style={{ height }}>
        {rows.map(({ index, start }) => (
          <div
            key={keyOf?.(items[index] as Item) ?? index}
            ref={list.measureElement}
            data-index={index}
            style={{ transform: `translateY(${start}px)` }}
          >
            {children(items[index] as Item)}
          </div>
        ))}
      </div>
    </div>
  );
}
