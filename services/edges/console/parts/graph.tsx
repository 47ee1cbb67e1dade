import dagre from "@dagrejs/dagre";
import { BaseEdge, type Edge, type EdgeProps, MarkerType, type Node, ReactFlow } from "@xyflow/react";
import "@xyflow/react/dist/base.css";
import type { ReactNode } from "react";
import type { Tone } from "./status.tsx";

export interface Box {
  id: string;
  label: string;
  detail?: string;
  tone: Tone;
  isLit?: boolean;
}

interface GraphProps {
  label: string;
  boxes: Box[];
  arrows: { from: string; to: string }[];
  onPick?: (id: string) => void;
}

type Point = { x: number; y: number };

/** Follows the layout's own route, which goes around the boxes. */
function Routed({ data, markerEnd }: EdgeProps<Edge<{ points: Point[] }>>): ReactNode {
  const [first, ...rest] = data?.points ?? [];
  const curves = rest.map(({ x, y }, index) => {
    const next = rest[index + 1];
    return next ? `Q${x},${y} ${(x + next.x) / 2},${(y + next.y) / 2}` : `L${x},${y}`;
  });
  return <BaseEdge path={`M${first?.x},${first?.y} ${curves.join(" ")}`} markerEnd={markerEnd} />;
}

const edgeTypes = { default: Routed };

function layOut({ boxes, arrows }: GraphProps): { nodes: Node[]; edges: Edge[] } {
  const size = boxes.some(({ detail }) => detail) ? { width: 150, height: 52 } : { width: 100, height: 30 };
  const graph = new dagre.graphlib.Graph().setGraph({ rankdir: "LR", nodesep: 14, edgesep: 10, ranksep: 36 });
  for (const { id } of boxes) graph.setNode(id, { ...size });
  for (const { from, to } of arrows) graph.setEdge(from, to, {});
  dagre.layout(graph);
  const nodes = boxes.map(({ id, label, detail, tone, isLit }): Node => {
    const { x, y } = graph.node(id) as Point;
    const content = (
      <>
        <strong aria-current={isLit}>{label}</strong>
        {detail && <small>{detail}</small>}
      </>
    );
    const position = { x: x - size.width / 2, y: y - size.height / 2 };
    return { ...size, id, position, className: `box ${tone} ${isLit ? "lit" : ""}`, data: { label: content } };
  });
  const edges = arrows.map(({ from, to }): Edge => ({
    id: `${from} ${to}`,
    source: from,
    target: to,
    data: { points: (graph.edge(from, to) as { points: Point[] }).points },
    markerEnd: { type: MarkerType.ArrowClosed, width: 18, height: 18 },
  }));
  return { nodes, edges };
}

export function Graph(props: GraphProps): ReactNode {
  const { label, onPick } = props;
  return (
    <figure className="graph" aria-label={label}>
      <ReactFlow
        {...layOut(props)}
        edgeTypes={edgeTypes}
        fitView
        fitViewOptions={{ maxZoom: 1, padding: "16px" }}
        minZoom={0.1}
        nodesDraggable={false}
        nodesConnectable={false}
        nodesFocusable={false}
        edgesFocusable={false}
        elementsSelectable={false}
        zoomOnScroll={false}
        preventScrolling={false}
        onNodeClick={(_event, { id }) => onPick?.(id)}
      />
    </figure>
  );
}
