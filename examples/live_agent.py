"""An agent that reports as it goes. Its world is simulated, and changes without telling it.

python examples/live_agent.py                                        # embedded, in ~/.bardo
BARDO_NATS_URL=nats://127.0.0.1:4222 python examples/live_agent.py   # beside `bardo up`
"""

from random import Random

import bardo

weather = Random(0)

with bardo.connect() as clade:
    golem = clade.summon("umbrella", settings={"senescence.preset": "low-volume"})
    for day in range(1, 1_001):
        cloudy = weather.random() < 0.5
        golem.predict(day, "rain" if cloudy else "dry")

        clouds_bring_rain = weather.random() < (0.9 if day <= 300 else 0.3)
        receipt = golem.outcome(day, "rain" if cloudy == clouds_bring_rain else "dry")

        if receipt.death or day % 100 == 0:
            status = golem.status()
            print(f"day {day}: {status.stage}, fitness {status.fitness:.2f} ({status.reason})")
            if status.death:
                break
