"""What an owner does with the Library, beyond single calls of `bardo.library.Library`."""
