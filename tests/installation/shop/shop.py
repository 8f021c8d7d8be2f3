"""The application of the stack in docs/recipes.md. A POST takes an order, a worker ships it, and a GET lists those shipped."""
from contextlib import closing

import psycopg2
from celery import Celery

app = Celery("shop", broker="redis://localhost")
app.conf.task_acks_late = True


def query(statement, *values):
    with closing(psycopg2.connect(dbname="shop")) as connection, connection, connection.cursor() as cursor:
        cursor.execute(statement, values)
        return [row[0] for row in cursor]


@app.task(autoretry_for=(psycopg2.Error,), max_retries=None, default_retry_delay=1)
def ship(order):
    query("UPDATE orders SET shipped = true WHERE id = %s RETURNING id", order)
    print(f"shipped order {order}")


def web(request, respond):
    if request["REQUEST_METHOD"] == "POST":
        [order] = query("INSERT INTO orders DEFAULT VALUES RETURNING id")
        ship.delay(order)
        lines = [f"took order {order}\n"]
    else:
        lines = [f"shipped order {order}\n" for order in query("SELECT id FROM orders WHERE shipped ORDER BY id")]
    respond("200 OK", [("Content-Type", "text/plain")])
    return [line.encode() for line in lines]
