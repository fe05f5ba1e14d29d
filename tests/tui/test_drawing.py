from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from bardo import Lesson
from bardo_contracts.knowledge import Entry
from bardo_tui.palace.canvas import Canvas
from bardo_tui.palace.floor import ZOOMS, Floor, crumbled
from bardo_tui.palace.plan import Plan
from bardo_tui.palace.rooms import Room


def room(text, fog=0, **fields):
    return Room(Entry(content=text, id=Lesson(content=text).identity(), **fields), fog)


def drawn(rooms, cursor=0, zoom=2, size=(120, 12)):
    plan, canvas = Plan(rooms, []), Canvas(*size)
    Floor(plan, cursor, zoom, {}, 0).draw(canvas, minimap=True)
    return "\n".join("".join(text for text, _ in line) for line in canvas.lines())


@given(
    st.lists(
        st.tuples(st.text(min_size=1).filter(str.strip), st.floats(0, 1), st.booleans(), st.integers(0, 4)), min_size=1
    ),
    st.integers(0, len(ZOOMS) - 1),
    st.tuples(st.integers(1, 90), st.integers(1, 20)),
)
def test_any_rooms_fill_any_screen_exactly(lessons, zoom, size):
    rooms = [room(text, fog, confidence=trust, bloodstain=dead) for text, trust, dead, fog in lessons]
    lines = drawn(rooms, zoom=zoom, size=size).split("\n")
    assert [sum(map(cell_len, line)) for line in lines] == [size[0]] * size[1]


def test_fog_hides_a_far_room_until_the_cursor_nears_it():
    rooms = [room(f"lesson{number}", 4, confidence=0.8, domain=f"d{number:02}") for number in range(25)]
    assert ["lesson4" in drawn(rooms, cursor, size=(160, 12)) for cursor in (0, 2, 3)] == [False, False, True]


def test_a_bloodstain_has_daggers_and_text_crumbles_from_its_vowels():
    assert "+╌" in drawn([room("paid for", confidence=0.8, bloodstain=True)])
    assert crumbled("Swap at 5%", 0.34) == "Sw░p ░t 5%"
