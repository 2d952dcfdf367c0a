"""How the agent CLIs and their providers word each kind of fault, as verbose regular expressions.

tests/agents/test_cli_errors.py lists the messages, and finds each in its CLI's pinned install.
"""

from untildone.core.replies import FaultKind

# These are believed at the start of a line of any command's output. The first kind to match wins.
PHRASES: dict[FaultKind, str] = {
    "limit": r"""
          (?:sorry,?\ )?you(?:['’‘ʼ]?ve|\ have)?\ (?:\w+\ )?(?:hit|reached|exhausted)\ your[ ]
            (?:(?![.!?]\ ).){0,80}?\b(?:limit|capacity|quota|allowance)s?
            (?:\ (?:for|on|of|set|until|this|today)\b.*)?
        | (?:claude\ (?:ai\ )?|the\ )?
            (?:(?:5-hour|daily|weekly|monthly|session|opus|sonnet|usage|spend)[ _]){1,3}
            limit[ _](?:has\ been\ )?(?:reached|exceeded)
        | you['’]re\ out\ of\ extra\ usage
        | free\ usage\ exceeded
        | your\ quota\ will\ reset(?:\ after|\ at|\ in)?""",
    "credit": r"""
          (?:your\ )?credit\ balance\ (?:is\ )?too\ low(?:\ to\ access\ [\w ]{1,30})?
        | insufficient[ _](?:quota|credits?|balance|funds)
        | you\ exceeded\ your\ current\ quota
        | quota\ exceeded\.\ check\ your\ plan(?:\ and\ billing\ details)?
        | billing[ _]error
        | (?:you['’]re|your\ (?:workspace|org|organization)\ is)\ out\ of[ ]
            (?:usage\ credits|credits|usage)(?:\ for\ claude\ code)?
        | you(?:['’]ve|\ have)?\ (?:hit|reached)\ your\ spend(?:ing)?\ cap(?:\ set\ [\w ]{1,40})?
        | to\ use\ codex\ with\ your\ chatgpt\ plan
        | your\ seat\ type\ doesn['’]t\ include\ (?:extra\ usage|usage\ credits|usage)
        | your\ usage\ allocation\ has\ been\ disabled(?:\ by\ your\ admin)?
        | your\ group['’]s\ usage\ limit\ is\ set\ to""",
    "login": r"""
          (?:you\ are\ )?not\ logged\ in
        | please\ run\ /login
        | (?:invalid|incorrect|missing|no)\ (?:x-)?api[ -]key
            (?:\ provided|\ found(?:\ for\ (?:the\ selected\ model|\S+))?)?
        | api\ key\ not\ valid
        | authentication[ _]?(?:error|failed)
        | (?:oauth\ token|login)\ (?:has\ )?(?:expired|revoked)
        | failed\ to\ authenticate
        | missing\ environment\ variable
        | your\ (?:access\ token|authentication\ session)\ could\ not\ be\ refreshed[\w ]*
        | (?:aws|google\ cloud)\ credentials\ expired\ or\ invalid
        | your\ \w+\ belongs\ to\ a\ disabled\ organization
        | this\ organization\ has\ been\ disabled
        | your\ account\ is\ on\ hold\ and\ can['’]t\ use\ claude\ code
        | please\ set\ an\ auth\ method\ in\ your\ \S+\ or\ specify.*
        | when\ using\ gemini\ api,\ you\ must\ specify.*
        | manual\ authorization\ is\ required\ but.*""",
    "context": r"""
          prompt\ is\ too\ long
        | (?:codex\ )?ran\ out\ of\ room(?:\ in\ the\ model['’]s\ context\ window)?
        | context[ _]?(?:length|window)[ _]?exceeded
        | maximum\ context\ length
        | exceeds\ (?:the\ )?context\ window
        | exceeds\ the\ maximum\ number\ of\ tokens
        | the\ model\ has\ reached\ its\ context\ window\ limit""",
    "transient": r"""
          rate[ _]?limit[ _]?(?:error|exceeded|reached)
        | too\ many\ requests
        | (?:repeated\ 529\ |(?:provider|server)\ is\ )?overloaded(?:\ errors(?!\ ))?
        | internal\ ?server\ ?error
        | service\ ?unavailable
        | (?:we['’]re\ currently\ experiencing\ )?high\ demand
        | \w+\ is\ (?:currently\ )?experiencing\ high\ load
        | (?:the\ )?(?:selected\ )?model\ is\ (?:currently\ )?at\ capacity(?:\ \w+\ now)?
        | (?:flex|policy-restricted)\ capacity\ (?:is\ )?unavailable
        | server\ is\ temporarily\ limiting\ requests
        | exceeded\ retry\ limit,\ last\ status
        | stream\ (?:disconnected|ended|closed)(?:\ before\ completion|\ unexpectedly)?
        | connection\ ?(?:error|refused|reset|closed)
        | econn(?:reset|refused)
        | request\ timed\ out
        | fetch\ failed
        | socket\ hang\ up
        | (?:unable\ to|cannot)\ connect(?:\ to\ api)?""",
}

# These are too common for that. They decide only a message that is known to be an error, and that
# has neither a phrase nor a telling status.
HINTS: dict[FaultKind, str] = {
    "limit": r"""
          \b(?:hit|reached)\ (?:your|today['’]s)\ .{0,80}?\b(?:limit|allowance)
        | allowance\ reached
        | usage_?limit_?error""",
    "credit": r"""
          out\ of\ (?:usage\ )?(?:credits|budget)
        | requires\ usage\ credits
        | spend(?:ing)?\ cap
        | budget\ ?exceeded
        | usage[ _]not[ _]included""",
    "login": r"""
          (?:please|and)\ (?:sign|log)\ in\ again
        | (?:api\ key|chatgpt)\ (?:is\ missing|login\ is\ required)
        | token\ refresh\ failed
        | invalid_grant
        | failed\ to\ resolve\ aws\ credentials""",
    "context": r"""
          (?:prompt|input)\ (?:is\ )?too\ long
        | request[ _]too[ _]large
        | exceeds?\ (?:the\ )?(?:available\ )?context\ (?:size|window)
        | maximum\ prompt\ length
        | than\ the\ (?:model['’]s\ )?context\ length""",
    "transient": r"""
          at\ capacity | no\ capacity | capacity[ _](?:exhausted|exceeded)
        | rate.?limit | throttl | resource.?(?:has\ been\ )?exhausted
        | server.?(?:error|busy) | internal.?error | bad\ ?gateway | provider\ returned\ error
        | temporarily\ unavailable | usually\ transient | try\ again\ later
        | network.?error | connection\ (?:failed|lost) | other\ side\ closed | upstream.?connect
        | socket\ connection\ was\ closed | websocket\ closed | mid-response
        | error\ while\ reading\ the\ server\ response | invalid\ stream
        | timed\ out | \.timeout\b | \bterminated\W*$
        | \be(?:timedout|notfound|ai_again|pipe|connaborted)\b | und_err_ | premature.close""",
}
