import dagre from "@dagrejs/dagre";
import { type Edge, MarkerType, type Node, Position, ReactFlow } from "@xyflow/react";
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

function layOut({ boxes, arrows }: GraphProps): Node[] {
  const size = boxes.some(({ detail }) => detail) ? { width: 150, height: 52 } : { width: 96, height: 32 };
  const graph = new dagre.graphlib.Graph().setGraph({ rankdir: "LR", nodesep: 22, ranksep: 36 });
  for (const { id } of boxes) graph.setNode(id, { ...size });
  for (const { from, to } of arrows) graph.setEdge(from, to, {});
  dagre.layout(graph);
  return boxes.map(({ id, label, detail, tone, isLit }) => {
    const { x, y } = graph.node(id) as { x: number; y: number };
    return {
      ...size,
      id,
      position: { x, y },
      className: `box ${tone} ${isLit ? "lit" : ""}`,
      sourcePosition: Position.Right,
      targetPosition: Position.Left,
      data: {
        label: (
          <>
            <strong aria-current={isLit}>{label}</strong>
            {detail && <small>{detail}</small>}
          </>
        ),
      },
    };
  });
}

export function Graph(props: GraphProps): ReactNode {
  const { label, arrows, onPick } = props;
  const edges = arrows.map(({ from, to }): Edge => ({
    id: `${from} ${to}`,
    source: from,
    target: to,
    markerEnd: { type: MarkerType.ArrowClosed },
  }));
  return (
    <figure className="graph" aria-label={label}>
      <ReactFlow
        nodes={layOut(props)}
        edges={edges}
        fitView
        fitViewOptions={{ maxZoom: 1, padding: 0.04 }}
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
