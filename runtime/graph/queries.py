"""Caching what pose nodes are asked, such as their durations, so that no query goes down the graph twice."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

Query = TypeVar("Query", bound=Callable[[Any], Any])


def cached_query(query: Query) -> Query:
    """For a method of a pose node. The result holds until the node is touched, or the cache is cleared."""

    @wraps(query)
    def cached(node: Any) -> Any:
        results = node.query_results
        if results is None:
            if not node.caches_queries:
                return query(node)
            results = node.query_results = {}
            node.context.queried.append(node)
        elif query in results:
            return results[query]
        result = results[query] = query(node)
        return result

    return cast(Query, cached)
