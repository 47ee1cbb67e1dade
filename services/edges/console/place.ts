import { createContext, use, useEffect } from "react";
import { useSearchParams } from "wouter";

export const Here = createContext({ workspace: "", mayAct: false });

export const useHere = (): { workspace: string; mayAct: boolean } => use(Here);

/** State that lives in the address, so that the address can be shared. */
export function useParam(name: string): [string, (value: string) => void] {
  const [params, setParams] = useSearchParams();
  const set = (value: string): void => {
    const next = new URLSearchParams(location.search);
    if (value) next.set(name, value);
    else next.delete(name);
    setParams(next, { replace: true });
  };
  return [params.get(name) ?? "", set];
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Stint`;
  }, [title]);
}
