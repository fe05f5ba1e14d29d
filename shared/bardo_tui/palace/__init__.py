"""A Grimoire, or the Library, as a place: lessons are rooms, and what links them is a corridor."""
