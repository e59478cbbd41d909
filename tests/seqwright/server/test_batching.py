import asyncio

from seqwright.server.batching import MAX_BATCH, Batcher


def run_together(*requests):
    async def main():
        return await asyncio.gather(*(batcher.run(*request) for request in requests))

    batcher = Batcher((sizes := []).append)
    return asyncio.run(main()), sizes


def inverses(numbers):
    return [1 / number for number in numbers]


def negatives(numbers):
    return [-number for number in numbers]


def test_only_requests_for_the_same_work_share_a_batch():
    results, sizes = run_together((inverses, [1, 2]), (negatives, [3]), (inverses, [4]))
    assert results == [[1, 0.5], [-3], [0.25]] and sizes == [3, 1]


def test_a_bad_item_fails_only_itself():
    (first, (error, last)), _ = run_together((inverses, [1, 2, 4]), (inverses, [0, 8]))
    assert (first, type(error), last) == ([1, 0.5, 0.25], ZeroDivisionError, 0.125)


def test_a_large_request_takes_turns_with_a_small_one():
    many = list(range(2 * MAX_BATCH))
    results, sizes = run_together((negatives, many), (inverses, [2]), (inverses, []))
    assert results == [negatives(many), [0.5], []] and sizes == [MAX_BATCH, 1, MAX_BATCH]
