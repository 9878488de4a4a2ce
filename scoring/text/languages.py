"""A text's language, by its function words or its script. Each name is that of a Snowball stemmer."""

from collections import Counter
from collections.abc import Sequence

from emotrace.scoring.text.english import STOP_WORDS

ENGLISH = "english"

# Without accents, as `words.tokens` gives them.
_FUNCTION_WORDS = {
    "german": """aber als am an auch auf aus bei bin bis das dass dem den der des die du ein eine einem einen
        einer er es fur habe haben hat hatte ich ihr im in ist kein keine keinen mein meine meinem meinen
        meiner mich mir mit nach nicht noch nur oder sich sie sind seit uber um und uns vom von vor
        wann war warum was welche welcher wer wie wir wird wo wovor wurde zu zum zur""",
    "french": """a ai au aux avec c ce ces cette comment d dans de des du elle en est et ete etait il ils j je
        l la le les leur lui ma mais me mes moi mon ne nous ont ou par pas pour qu quand que quel quelle qui
        quoi sa se ses son sont suis sur tu un une vous y""",
    "spanish": """a al como con cual cuando de del donde el ella en era es esta estaba este estoy fue ha he la
        las le lo los me mi mis muy no nos para pero por porque que quien se si sin sobre soy su sus te tengo
        tiene un una y ya yo""",
    "italian": """a ad agli ai al all alla alle anche aveva avevo c che chi ci come con cosa cui da dal dall
        dalla degli dei del dell della delle di dove e ed era ero gli ha hanno ho i il in io l la le lo ma mi
        mia mie miei mio ne negli nei nel nell nella nelle non o per perche piu qual quale quando quel quella
        quello questa questo se si sono stata stato su sua sul sull sulla suo tra un una uno""",
    "portuguese": """a ao aos as com como da das de do dos e ela ele em era esta estou eu foi isso mais mas me
        meu meus minha muito na nao nas no nos o onde os ou para pela pelo por qual quando que quem se seu sou
        sua tem tenho um uma voce""",
    "dutch": """aan als ben bij dat de deze die dit een en er haar heb hebben heeft het hij hoe ik in is je
        maar me met mij mijn naar niet nog om ook op te uit van voor waar wanneer was wat we welke wie wij ze
        zijn""",
    "swedish": """ar att av de den det du en ett for fran han har hon hur i inte jag med men mig min mina mitt
        nar och om pa sig som till vad var vi vilken""",
    "danish": """af at de den der det du en er et for fra han har hun hvad hvem hvor hvornar i ikke jeg med
        men mig min mine mit og om pa sig som til var vi""",
    "norwegian": """a av at de den det du en er et for fra han har hun hva hvem hvor i ikke jeg med meg men
        min mine mitt nar og om pa seg som til var vi""",
    "finnish": """ei en etta han ja jo jos kanssa koska kuin kuinka kuka kun me mika milloin mina minulla
        minun missa mita mutta myos ne niin nyt olen oli olin on ovat se tai tama""",
    "turkish": """ama ben benim bir biz bu cok da daha de degil en gibi hangi icin ile kadar ki kim mi mu
        nasil ne nedir nerede o olarak sen sonra su var ve ya yok""",
    "romanian": """a al am ar au ca cand care ce cine cu cum dar de din e este eu fost imi in la mai mea meu
        nu o pe pentru sa se si sunt un unde""",
    "hungarian": """a az azt csak de egy en es ez ezt hogy hol is ki mar meg mi mikor milyen mit nagyon nekem
        nem vagy vagyok van volt""",
    "indonesian": """ada adalah akan aku apa bagaimana dalam dan dari dengan di ini itu juga kami kapan karena
        ke mana pada saya siapa sudah tidak untuk yang""",
    "russian": """а без бы был была были было в во вы где да для до его ее если есть же за и из или их к как
        какая какой когда кто ли меня мне мое мои мой моя мы на не но о он она они от по почему с со так то ты
        у уже что это я""",
}
STOP_WORDS_OF = {ENGLISH: STOP_WORDS} | {name: frozenset(w.split()) for name, w in _FUNCTION_WORDS.items()}
# The first and last letter of each script that has one stemmer.
_SCRIPTS = {
    "greek": "\u0370\u03ff",
    "russian": "\u0400\u04ff",
    "armenian": "\u0530\u058f",
    "arabic": "\u0600\u06ff",
    "hindi": "\u0900\u097f",
    "tamil": "\u0b80\u0bff",
}
_READ_WORDS = 60
_LANGUAGES_OF = {
    word: tuple(name for name, known in STOP_WORDS_OF.items() if word in known)
    for words in STOP_WORDS_OF.values()
    for word in words
}


def language_of(words: Sequence[str]) -> str:
    """English unless another language is plain to see, as it is not in a name or in code.

    >>> [language_of(text.split()) for text in ("Mein Hund hat Angst", "The plot to die for", "de Gaulle")]
    ['german', 'english', 'english']
    """
    words = words[:_READ_WORDS]
    known = _LANGUAGES_OF.keys() & " ".join(words).lower().split()
    foreign = known - STOP_WORDS
    if len(known) >= 2 and any(len(word) > 1 for word in foreign) and 10 * len(known) >= len(words):
        counts = Counter(name for word in known for name in _LANGUAGES_OF[word])
        # Of equals, the earlier in the table.
        best = max(STOP_WORDS_OF, key=counts.__getitem__)
        if best != ENGLISH and counts[best] >= 2:
            return best
    letters = [word[0] for word in words if word[0] >= "\u0370"]
    if 2 * len(letters) <= len(words):
        return ENGLISH
    middle = sorted(letters)[len(letters) // 2]
    return next((name for name, span in _SCRIPTS.items() if span[0] <= middle <= span[1]), ENGLISH)
