"""Prints made-up readings of a pump's six sensors as CSV, with the state that the pump was in."""

import random

draw = random.Random(0)
print("voltage,current,flow,vibration,temperature,humidity,state")
for _ in range(3000):
    state = draw.choices(["fine", "clogged", "worn"], [8, 1, 1])[0]
    load = draw.uniform(0.3, 1)
    voltage = draw.gauss(24, 0.3)
    current = draw.gauss(5 * load, 0.1)
    flow = draw.gauss(40 * load * (0.8 if state == "clogged" else 1), 1)
    vibration = draw.gauss(load * load * (1.6 if state == "worn" else 1), 0.04) + 0.2
    temperature = draw.gauss(30 + 15 * load, 4)
    humidity = draw.uniform(20, 90)
    print(f"{voltage:.1f},{current:.2f},{flow:.1f},{vibration:.3f},{temperature:.1f},{humidity:.0f},{state}")
