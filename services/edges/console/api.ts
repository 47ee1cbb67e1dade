import {
  keepPreviousData,
  QueryClient,
  useInfiniteQuery,
  useMutation,
  type UseMutationResult,
  useQuery,
  type UseQueryResult,
} from "@tanstack/react-query";
import type { RouteInput, RouteName, RouteOutput, StreamRouteName } from "../../../schemas/api/routes.ts";
import { StintError } from "../../../schemas/errors.ts";
import { client } from "./client.ts";

/** Lists ask again instead of streaming, because a browser gives all its tabs six connections to share. */
const REFRESH_MS = 1500;

type Call = Exclude<RouteName, StreamRouteName>;

export const queries = new QueryClient({
  defaultOptions: {
    queries: { retry: false, networkMode: "always", refetchInterval: REFRESH_MS },
    mutations: { networkMode: "always" },
  },
});

export function isOutage(error: unknown): boolean {
  return error instanceof StintError && error.code === "server_unreachable";
}

interface Reading {
  /** False for what does not change. */
  live?: boolean;
  /** Shows the last answer until the one for new input has come. */
  smooth?: boolean;
}

export function useApi<Name extends Call>(
  name: Name,
  input: RouteInput<Name>,
  { live = true, smooth }: Reading = {},
): UseQueryResult<RouteOutput<Name>> {
  return useQuery({
    queryKey: [name, input],
    queryFn: () => client.call(name, input),
    refetchInterval: ({ state }) => (live || isOutage(state.error) ? REFRESH_MS : false),
    refetchOnWindowFocus: live,
    placeholderData: smooth ? keepPreviousData : undefined,
  });
}

export interface Paged<Item> {
  data: Item[] | undefined;
  error: Error | null;
  /** Undefined when there is no more, or while it is on its way. */
  more: (() => void) | undefined;
}

export const PAGE_SIZE = 100;

/** A list that is read a page at a time, each from the id of the last item before it. */
export function usePaged<Item>(
  key: unknown[],
  read: (before?: string) => Promise<Item[]>,
  idOf: (item: Item) => string,
): Paged<Item> {
  const { data, error, hasNextPage, isFetchingNextPage, fetchNextPage } = useInfiniteQuery({
    queryKey: key,
    queryFn: ({ pageParam }) => read(pageParam),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) =>
      page
        .slice(PAGE_SIZE - 1)
        .map(idOf)
        .at(-1),
    placeholderData: keepPreviousData,
  });
  return {
    data: data?.pages.flat(),
    error,
    more: hasNextPage && !isFetchingNextPage ? () => void fetchNextPage() : undefined,
  };
}

/** Whatever the action changed is read again afterwards. */
export function useAction<Input = void>(
  act: (input: Input) => Promise<unknown>,
): UseMutationResult<unknown, Error, Input> {
  return useMutation({ mutationFn: act, onSettled: () => void queries.invalidateQueries({ refetchType: "active" }) });
}
