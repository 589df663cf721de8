"""The guide's Python service. It runs until it is killed."""

import json

CATALOG: list[dict[str, int]] = [{"id": number, "price": number % 97} for number in range(2000)]


def find_price(wanted: int) -> int:
    for item in CATALOG:
        if item["id"] == wanted:
            return item["price"]
    return 0


def handle_request() -> str:
    return json.dumps([find_price(number) for number in range(0, 2000, 50)])


while True:
    handle_request()
