"""Words that only hold a sentence together. They carry no weight in a search, and show a text's language.

The published lists will not do: they also hold words such as "bill", "buy" and "amount", which lessons are about.
"""

_LISTS = {
    "english": """a about also am an and any anything are aren as at be because been being but by can cannot could
        couldn d did didn do does doesn doing don for from had has have having he her here him his how i if in into is
        isn it its just know like ll m me much my of on onto or our please re s shall she should so some something t
        tell than that the their them then there these they this those to too ve very was wasn we were what when where
        whether which while who whom whose why will with would you your""",
    "german": """aber als am an auch auf aus bei beim bin das dass dem den der des die diese dieser dieses du ein eine
        einem einen einer eines er es fur gibt haben hat ich ihr im in ist kann konnen man mein meine mit muss mussen
        oder sich sie sind soll um und vom von wann warum was welche welcher welches wenn wer werden wie wir wird wo zu
        zum zur""",
    "french": """a au aux avec c ce ces cette combien comment d dans de des doit du elle en est et etre faut il ils j je
        l la le les leur ma mes mon n ne nous on ont ou par peut pour pourquoi qu quand que quel quelle quelles quels
        qui quoi s sa se ses si son sont sur t un une vous y""",
    "spanish": """a al como con cual cuales cuando cuanto cuantos de debe del donde el en es esta estan este esto hay la
        las le lo los me mi o para pero por puede puedo que quien se ser si son su sus un una unas unos y yo""",
    "portuguese": """a ao aos as com como da das de deve do dos e ela ele em esta este eu isso mas meu minha na nas nos
        o onde os ou para pela pelo pode por posso quais qual quando quanto que quem sao se ser seu sua um uma""",
    "italian": """a ai al alla che chi ci come con cosa da dal dei del della delle deve di dove e gli ha i il in io l la
        le lo ma nel nella o per perche posso puo qual quale quando quanto se si sono su sul un una uno""",
    "dutch": """aan als bij dat de deze die dit een en er heeft het hoe ik in is je kan maar met mijn moet naar of om op
        te van voor waar waarom wanneer wat we welke wie wij worden wordt ze zijn""",
    "russian": """а бы был была были было в во вы где да для же за и из или к как какая какие какой когда кто ли мне
        можно мы на но о об он она они от по почему при с сколько со то у что чтобы это этот я""",  # noqa: RUF001
    "arabic": "أن أو أين إلى التي الذي على عن في كم كيف ما ماذا متى مع من هذا هذه هل هو هي و",
    "hindi": "और कब कहाँ का कितना कितने की के कैसे को क्या पर में यह से है हैं",
}

COMMON = {language: frozenset(words.split()) for language, words in _LISTS.items()}
"""In lower case and without accents, under the name that Snowball gives the language."""

AMBIGUOUS = frozenset(
    """al ai com come comment con da de die do dove el em en er es eu fur ha hat il im la ma man met mi mon no o om op
    os per pour se si so son te um un van von was wer zu c d e j l n s t y""".split()  # noqa: SIM905
)
"""Common words of other languages that English texts have too, so that one alone does not show a language."""

EVERYDAY = """after again all already always another back bad before best better big day different down each else enough
    even ever every few fine first get give go good got great happen hello help here hi keep kind last let little long
    look lot make many may mean might more most must need never new next nice no not now off often ok okay old one only
    other out over own people put really right same say see seem since small still such sure take thank thing think
    time today try up use usually want way well without work year yes yesterday"""
"""English words that turn up whatever the topic. They count for little, however few lessons have them."""
