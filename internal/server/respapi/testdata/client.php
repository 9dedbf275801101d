<?php
$url = parse_url($argv[1]);
$r = new Redis();
$r->connect($url["host"], $url["port"]);
if (isset($url["pass"])) {
    $r->auth($url["pass"]);
}

$got = [
    $r->exists("day:1"), $r->setnx("day:1", 0), $r->set("day:1", 0, ["nx", "ex" => 60]),
    $r->multi()->incr("day:1")->expire("day:1", 60)->exec(), $r->ttl("day:1"),
    $r->incrBy("five", 5), $r->rawCommand("NEXT", "huge"),
];
if ($got !== [0, false, false, [1, false], -1, 5, "9007199254740993"]) {
    var_dump($got);
}

// A failure must throw. As false, it would be cast to the ID 0.
foreach ([
    fn() => $r->incr("nope"),
    fn() => $r->incr("five"),
    fn() => $r->incr("snowflake"),
    fn() => $r->incrBy("orders", -1),
    fn() => $r->rawCommand("NEXT", "nope"),
    fn() => $r->get("orders"),
    fn() => $r->setnx("day:2", 500),
    fn() => $r->select(1),
    fn() => $r->eval("return redis.call('INCR', 'orders')"),
    fn() => $r->multi()->incr("nope")->exec(),
    fn() => $r->pipeline()->incr("nope")->exec(),
] as $i => $call) {
    try {
        $reply = $call();
        echo "call $i gave ", var_export($reply, true), "\n";
    } catch (RedisException $e) {
        if (!str_starts_with($e->getMessage(), "REFUSED ")) {
            echo "call $i: ", $e->getMessage(), "\n";
        }
    }
}
echo "ok\n";
